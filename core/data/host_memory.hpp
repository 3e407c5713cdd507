#pragma once

#include <cstddef>
#include <memory>

#include "base/size.hpp"

namespace voxmill::internal::data {

// Uninitialised host memory, aligned for any SIMD access.
class HostMemory {
 public:
  HostMemory() = default;
  // Throws OutOfMemory, up front, where the kernel would kill the process later.
  explicit HostMemory(Bytes size);
  // With its pages taken from the system at once, on all cores.
  static HostMemory touched(Bytes size);

  std::byte* data() const { return data_.get(); }

 private:
  struct Free {
    void operator()(std::byte* data) const;
  };
  std::unique_ptr<std::byte, Free> data_;
};

Bytes total_host_memory();
// What can still be had, given the machine, swap and the limits of this process's cgroup.
Bytes available_host_memory();

}  // namespace voxmill::internal::data
