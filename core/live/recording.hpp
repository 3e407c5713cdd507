#pragma once

#include <deque>

#include "live/lockstep.hpp"

namespace voxmill::internal::live {

// Earlier states of a step that carries on, in host memory.
class Recording {
 public:
  // Drops those from this iteration on, and then the oldest to stay within `memory`. Says whether
  // memory was short. One that is not `regular` is kept only to come back to, until the next.
  bool add(Device& device, const Lockstep& step, Index iteration, bool regular, Bytes memory);
  void drop_after(Index iteration);
  // Fields that the record lacks stay as they are. False if there is no such record.
  bool restore(Device& device, const Lockstep& step, Index iteration) const;

  std::vector<Index> iterations() const;
  // The regular states that have the fields of the latest, as time points. Null if there is none.
  std::shared_ptr<Source> series() const;

 private:
  struct Record {
    Index iteration;
    bool regular;
    VolumeArgument volume;
    // The channel of each field, by its item and name.
    std::map<std::pair<Index, std::string>, Index> channels{};
  };

  std::deque<Record> records_;
};

}  // namespace voxmill::internal::live
