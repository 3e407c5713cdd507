#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/index.hpp"

namespace voxmill::internal::batch {

// One member's end of a group of threads or processes that share a batch.
class Team {
 public:
  struct Place {
    Index rank = 0;
    Index size = 1;
  };

  virtual ~Team() = default;

  // Draws the next of 0, 1, 2, ... from a counter that all members share. Any thread may call it.
  virtual Index draw(Index counter) = 0;
  // Waits until every member has called it, and gives what each said, by rank.
  virtual std::vector<std::string> exchange(const std::string& mine) = 0;

  // Runs `work` and exchanges what it returns. If it throws in any member, this throws in all.
  std::vector<std::string> together(const std::function<std::string()>& work);
  bool leads() const { return all.rank == 0; }

  Place all;
  // Among the members on this machine.
  Place local;
};

std::unique_ptr<Team> solo();
// Runs `member` on that many threads, and throws what the first of them threw.
void run_as_team(Index size, const std::function<void(Team&)>& member);
// The ranks of Open MPI's mpirun, or null if that did not start several of this program.
std::unique_ptr<Team> join_ranks();

}  // namespace voxmill::internal::batch
