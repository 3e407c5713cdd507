#include <algorithm>
#include <array>
#include <thread>

#include "batch/mpi/launcher.hpp"
#include "batch/teams.hpp"

namespace voxmill::internal::batch {
namespace {

using namespace std::chrono_literals;

// Rank 0 keeps the counters, and answers for them on a thread beside its own work. Nobody waits
// inside MPI, which would keep that thread out and a core busy.
class Ranks final : public Team {
 public:
  explicit Ranks(const Launcher& launcher) : mpi_(launcher.load()) {
    VoxmillMpi::Places places{};
    if (!mpi_.start(places)) launcher.refuse("its MPI library does not allow threads");
    if (places.size != launcher.size) {
      launcher.refuse(
          fmt::format("MPI finds {} of them. Its library must be the launcher's own", places.size));
    }
    all = {places.rank, places.size};
    local = {places.local_rank, places.local_size};
    if (leads()) server_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
  }
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;

  // A rank that leaves without finishing has the launcher end the others, which would wait for
  // ever.
  ~Ranks() override {
    server_ = {};
    if (std::uncaught_exceptions() == 0 || has_failed_together_) mpi_.finish();
  }

  Index draw(Index counter) override {
    if (leads()) return counters_.draw(counter);
    const Message asked{all.rank, counter};
    Message answer{};
    await({call(mpi_.send, &asked, message_size, 0, request),
           call(mpi_.receive, &answer, message_size, 0, reply)});
    return answer[0];
  }

  std::vector<std::string> exchange(const std::string& mine) override {
    const Index size = std::ssize(mine);
    std::vector<Index> sizes(all.size);
    await({call(mpi_.gather, &size, int{sizeof size}, sizes.data())});
    const Index longest = std::ranges::max(sizes);
    std::string padded = mine;
    padded.resize(longest);
    std::string joined(longest * all.size, '\0');
    await({call(mpi_.gather, padded.data(), static_cast<int>(longest), joined.data())});
    std::vector<std::string> said(all.size);
    for (Index rank = 0; rank < all.size; ++rank)
      said[rank] = joined.substr(rank * longest, sizes[rank]);
    return said;
  }

  void trade(const Parcels& outgoing, Parcels& incoming) override {
    std::vector<VoxmillMpi::Request> requests;
    const auto post = [&](auto function, auto& values, int rank) {
      // MPI counts bytes in an int.
      constexpr Index most = Index{1} << 28;
      for (Index at = 0; at < std::ssize(values); at += most) {
        const Index bytes = std::min(std::ssize(values) - at, most) * Index{sizeof(float)};
        requests.push_back(call(function, &values[at], static_cast<int>(bytes), rank, parcel));
      }
    };
    for (int rank = 0; rank < all.size; ++rank) {
      post(mpi_.receive, incoming[rank], rank);
      post(mpi_.send, outgoing[rank], rank);
    }
    await(requests);
  }

 private:
  using Message = std::array<Index, 2>;
  static constexpr int message_size = sizeof(Message);
  static constexpr int request = 1;
  static constexpr int reply = 2;
  static constexpr int parcel = 3;

  template <class Result, class... Parameters>
  Result call(Result (*function)(Parameters...), std::type_identity_t<Parameters>... arguments) {
    const std::scoped_lock lock(mutex_);
    return function(arguments...);
  }

  // MPI moves data only while it is asked, so this is eager at first, and then ever less so.
  void await(std::vector<VoxmillMpi::Request> requests) {
    const auto start = std::chrono::steady_clock::now();
    for (VoxmillMpi::Request& one : requests) {
      while (!call(mpi_.is_done, one)) {
        const auto waited = std::chrono::steady_clock::now() - start;
        waited < 20ms
            ? std::this_thread::yield()
            : std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(waited / 1000, 1ms));
      }
    }
  }

  void serve(const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(1ms)) {
      while (call(mpi_.has_message, request)) {
        Message asked{};
        await({call(mpi_.receive, &asked, message_size, VoxmillMpi::any_rank, request)});
        const Message answer{counters_.draw(asked[1]), 0};
        await({call(mpi_.send, &answer, message_size, static_cast<int>(asked[0]), reply)});
      }
    }
  }

  const VoxmillMpi& mpi_;
  std::mutex mutex_;
  Counters counters_;
  std::jthread server_;
};

}  // namespace

std::unique_ptr<Team> join_ranks() {
  const std::optional<Launcher> launcher = Launcher::of_this_process();
  return launcher ? std::make_unique<Ranks>(*launcher) : nullptr;
}

}  // namespace voxmill::internal::batch
