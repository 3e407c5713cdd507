#include "batch/team.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <barrier>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>
#include <thread>

#include "base/error.hpp"
#include "base/text.hpp"

namespace voxmill::internal::batch {
namespace {

namespace fs = std::filesystem;

class Counters {
 public:
  Index draw(Index counter) {
    const std::scoped_lock lock(mutex_);
    return next_[counter]++;
  }

 private:
  std::mutex mutex_;
  std::map<Index, Index> next_;
};

class Threads final : public Team {
 public:
  struct Table {
    explicit Table(Index size) : said(size), all_there(size) {}

    Counters counters;
    std::vector<std::string> said;
    std::barrier<> all_there;
  };

  Threads(std::shared_ptr<Table> table, Index rank) : table_(std::move(table)) {
    all = local = {rank, std::ssize(table_->said)};
  }

  Index draw(Index counter) override { return table_->counters.draw(counter); }

  std::vector<std::string> exchange(const std::string& mine) override {
    table_->said[all.rank] = mine;
    table_->all_there.arrive_and_wait();
    std::vector<std::string> said = table_->said;
    table_->all_there.arrive_and_wait();
    return said;
  }

 private:
  std::shared_ptr<Table> table_;
};

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

// Open MPI 3 to 5 share one binary interface, in which handles are addresses of symbols. Loading it
// here means that neither building nor starting the program needs it.
class OpenMpi {
 public:
  static constexpr int any_source = -1;
  static constexpr int thread_serialized = 2;

  OpenMpi() {
    // The one that belongs to the launcher comes before any other.
    std::error_code ignored;
    const fs::path launcher = fs::read_symlink(fmt::format("/proc/{}/exe", getppid()), ignored);
    std::vector<fs::path> places{launcher.parent_path() / "../lib", ""};
    for (const std::string_view folder : split(environment("PATH"), ':')) {
      if (fs::exists(fs::path(folder) / "mpirun", ignored))
        places.push_back(fs::path(folder) / "../lib");
    }
    for (const fs::path& place : places) {
      library_ = dlopen((place / "libmpi.so.40").c_str(), RTLD_NOW | RTLD_GLOBAL);
      if (library_) return;
    }
    throw Error(
        "mpirun started this program, but Open MPI's libmpi.so.40 cannot be loaded. Add its folder "
        "to LD_LIBRARY_PATH");
  }

  void* symbol(const char* name) const {
    void* address = dlsym(library_, name);
    if (!address) throw Error("this MPI library lacks {}; it must be Open MPI 3 or later", name);
    return address;
  }

  // MPI ends the whole job itself if a call fails.
  template <class... Parameters>
  void call(const char* name, Parameters... parameters) {
    const std::scoped_lock lock(mutex_);
    reinterpret_cast<int (*)(Parameters...)>(symbol(name))(parameters...);
  }

 private:
  void* library_ = nullptr;
  std::mutex mutex_;
};

// Rank 0 keeps the counters, and answers for them on a thread beside its own work. Nobody waits
// inside MPI, which would keep that thread out and a core busy.
class Ranks final : public Team {
 public:
  Ranks(Place among_all, Place on_machine) {
    all = among_all;
    local = on_machine;
    int provided = 0;
    mpi_.call("MPI_Init_thread", nothing, nothing, OpenMpi::thread_serialized, &provided);
    if (provided < OpenMpi::thread_serialized) throw Error("this Open MPI does not allow threads");
    if (leads()) server_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
  }
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;

  // A rank that leaves without this has mpirun end the others, which would wait for ever.
  ~Ranks() override {
    server_ = {};
    if (std::uncaught_exceptions() == 0) finalize_();
  }

  Index draw(Index counter) override {
    if (leads()) return counters_.draw(counter);
    Message message{all.rank, counter};
    send(message, 0, request);
    while (!receive(message, reply)) pause();
    return message[0];
  }

  std::vector<std::string> exchange(const std::string& mine) override {
    const Index size = std::ssize(mine);
    std::vector<Index> sizes(all.size);
    gather(&size, sizeof size, sizes.data());
    const Index longest = std::ranges::max(sizes);
    std::string padded = mine;
    padded.resize(longest);
    std::string joined(longest * all.size, '\0');
    gather(padded.data(), static_cast<int>(longest), joined.data());
    std::vector<std::string> said(all.size);
    for (Index rank = 0; rank < all.size; ++rank)
      said[rank] = joined.substr(rank * longest, sizes[rank]);
    return said;
  }

 private:
  using Message = std::array<Index, 2>;
  static constexpr void* nothing = nullptr;
  static constexpr int message_size = sizeof(Message);
  static constexpr int request = 1;
  static constexpr int reply = 2;

  static void pause() { std::this_thread::sleep_for(std::chrono::milliseconds(1)); }

  void send(const Message& message, Index rank, int tag) {
    mpi_.call("MPI_Send", message.data(), message_size, byte_, static_cast<int>(rank), tag, world_);
  }

  bool receive(Message& message, int tag) {
    int waiting = 0;
    mpi_.call("MPI_Iprobe", OpenMpi::any_source, tag, world_, &waiting, nothing);
    if (waiting == 0) return false;
    mpi_.call("MPI_Recv", message.data(), message_size, byte_, OpenMpi::any_source, tag, world_,
              nothing);
    return true;
  }

  void gather(const void* mine, int size, void* everyones) {
    void* pending = nullptr;
    mpi_.call("MPI_Iallgather", mine, size, byte_, everyones, size, byte_, world_, &pending);
    for (int done = 0;; pause()) {
      mpi_.call("MPI_Test", &pending, &done, nothing);
      if (done != 0) return;
    }
  }

  void serve(const std::stop_token& stop) {
    for (Message message{}; !stop.stop_requested(); pause()) {
      while (receive(message, request)) send({counters_.draw(message[1]), 0}, message[0], reply);
    }
  }

  OpenMpi mpi_;
  void* world_ = mpi_.symbol("ompi_mpi_comm_world");
  void* byte_ = mpi_.symbol("ompi_mpi_byte");
  int (*finalize_)() = reinterpret_cast<int (*)()>(mpi_.symbol("MPI_Finalize"));
  Counters counters_;
  std::jthread server_;
};

}  // namespace

std::vector<std::string> Team::together(const std::function<std::string()>& work) {
  std::string mine;
  std::exception_ptr failure;
  try {
    mine = "+" + work();
  } catch (const Cancelled&) {
    mine = "!";
  } catch (const std::exception& error) {
    mine = std::string("-") + error.what();
    failure = std::current_exception();
  }
  std::vector<std::string> said = exchange(mine);
  if (std::ranges::count(said, "!") > 0) throw Cancelled();
  if (failure) std::rethrow_exception(failure);
  for (std::string& text : said) {
    if (text.starts_with('-')) throw Error("{}", text.substr(1));
    text.erase(0, 1);
  }
  return said;
}

std::unique_ptr<Team> solo() {
  return std::make_unique<Threads>(std::make_shared<Threads::Table>(1), 0);
}

void run_as_team(Index size, const std::function<void(Team&)>& member) {
  const auto table = std::make_shared<Threads::Table>(size);
  std::vector<std::exception_ptr> failures(size);
  const auto take_part = [&](Index rank) {
    try {
      Threads team(table, rank);
      member(team);
    } catch (...) {
      failures[rank] = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> others;
    for (Index rank = 1; rank < size; ++rank) others.emplace_back(take_part, rank);
    take_part(0);
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

std::unique_ptr<Team> join_ranks() {
  const auto number = [](const char* name, Index otherwise) {
    return parse_integer(environment(name)).value_or(otherwise);
  };
  const Team::Place all{number("OMPI_COMM_WORLD_RANK", 0), number("OMPI_COMM_WORLD_SIZE", 1)};
  if (all.size <= 1) return nullptr;
  return std::make_unique<Ranks>(all, Team::Place{number("OMPI_COMM_WORLD_LOCAL_RANK", 0),
                                                  number("OMPI_COMM_WORLD_LOCAL_SIZE", 1)});
}

}  // namespace voxmill::internal::batch
