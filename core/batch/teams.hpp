#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "base/team.hpp"

// The kinds of team.

namespace voxmill::internal::batch {

std::unique_ptr<Team> solo();
// Runs `member` on that many threads, and throws what the first of them threw.
void run_as_team(Index size, const std::function<void(Team&)>& member);
// The ranks of mpirun, mpiexec or srun, or null if none of those started several of this program.
// Throws if one did, and they cannot be joined.
std::unique_ptr<Team> join_ranks();

// What Team::draw draws from.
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

}  // namespace voxmill::internal::batch
