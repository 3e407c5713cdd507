#include <barrier>
#include <thread>

#include "batch/teams.hpp"

namespace voxmill::internal::batch {
namespace {

class Threads final : public Team {
 public:
  struct Table {
    explicit Table(Index size) : said(size), sent(size), all_there(size) {}

    Counters counters;
    std::vector<std::string> said;
    std::vector<const Parcels*> sent;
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

  void trade(const Parcels& outgoing, Parcels& incoming) override {
    table_->sent[all.rank] = &outgoing;
    table_->all_there.arrive_and_wait();
    for (Index rank = 0; rank < all.size; ++rank) incoming[rank] = (*table_->sent[rank])[all.rank];
    table_->all_there.arrive_and_wait();
  }

 private:
  std::shared_ptr<Table> table_;
};

}  // namespace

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

}  // namespace voxmill::internal::batch
