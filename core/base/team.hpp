#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/index.hpp"

namespace voxmill::internal::base {

// One member's end of a group of threads or processes that share a batch.
class Team {
 public:
  struct Place {
    Index rank = 0;
    Index size = 1;
  };
  // By rank: the values that go to that member, or come from it.
  using Parcels = std::vector<std::vector<float>>;

  virtual ~Team() = default;

  // Draws the next of 0, 1, 2, ... from a counter that all members share. Any thread may call it.
  virtual Index draw(Index counter) = 0;
  // Waits until every member has called it, and gives what each said, by rank.
  virtual std::vector<std::string> exchange(const std::string& mine) = 0;
  // All members call it, with `incoming` sized for what they are sent.
  virtual void trade(const Parcels& outgoing, Parcels& incoming) = 0;

  // Runs `work` and exchanges what it returns. If it throws in any member, this throws in all. So
  // it does if they have not all come for the same `purpose`.
  std::vector<std::string> together(std::string_view purpose,
                                    const std::function<std::string()>& work);
  // For work in which members meet again and again. One that fails between two meetings tells the
  // others at their next, so that nobody waits for it.
  void in_step(const std::function<void()>& work);
  // Every member's numbers, by rank.
  std::vector<std::vector<double>> gather(std::span<const double> mine);
  bool leads() const { return all.rank == 0; }

  Place all;
  // Among the members on this machine.
  Place local;

 protected:
  // Whether the latest meeting ended in a failure, which all members then have.
  bool has_failed_together_ = false;
};

}  // namespace voxmill::internal::base
