#pragma once

#include "base/messages.hpp"
#include "exec/plan.hpp"

namespace voxmill::internal::exec {

// A step that has just been taken.
struct Iterate {
  const Item& item;
  Runner& runner;
  // Where its result lies; null while the volume is tiled.
  Device* device;
};
using Watcher = std::function<void(const Iterate&)>;

// How a program is to be run, whatever its input.
struct Settings {
  // Stands in for NaN and infinity in the input.
  std::optional<float> replace_nan;
  // Without it, NaN, infinity and overflow go unnoticed.
  bool check_finite = true;
  // As Item has it.
  bool is_steered = false;
  // For a record.
  bool keeps_choices = false;
  Watcher after_step;
  std::optional<Bytes> memory;
  Tiling tiling = Tiling::exact;
  bool may_tile = true;
  // How many workers draw on this machine's memory, and how many on this one's GPU.
  Index host_sharers = 1;
  Index gpu_sharers = 1;
  // Asked before a job takes much of the memory, or is cut to fit. Says whether any was freed.
  std::function<bool()> make_room;
  // Also hears what is said while steps are bound and runners are made, which a second run skips.
  std::shared_ptr<Messages> set_up_messages;

  Bytes host_memory() const {
    const Bytes available(available_host_memory().count() / host_sharers);
    return std::min(memory.value_or(available), available);
  }
  // The host memory for each of the four things that wait: two inputs, and what is read and
  // written meanwhile.
  Bytes buffer_allowance() const { return Bytes(host_memory().count() / 16); }
  // For a file that is read ahead.
  StoreRoom room_in(const std::filesystem::path& folder) const {
    return {std::min(buffer_allowance(), mebibytes(1024)), folder};
  }
};

}  // namespace voxmill::internal::exec
