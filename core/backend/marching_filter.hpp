#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backend/device.hpp"
#include "base/monitor.hpp"
#include "kernels/boundary.hpp"

namespace voxmill::internal::backend {

// A filter over a box that has its own voxel at index n / 2.
struct WindowJob {
  enum class Kind { minimum, maximum, median, sum };

  Kind kind;
  Extent window;
  Boundary boundary;
  // For a sum, with x fastest.
  std::vector<float> weights{};

  // Whether a kernel can be made for it, and whether a volume is large enough to repay compiling
  // that.
  bool can_march(Extent extent) const;
  static bool repays_compiling(Extent extent) { return extent.count() >= Index{1} << 23; }
  std::string kernel_source() const;
};

// A GPU kernel that is compiled for one size of window. It raises the device's alarm.
class MarchingFilter {
 public:
  virtual ~MarchingFilter() = default;

  // Null on the CPU, and wherever the general way should be taken.
  static std::unique_ptr<MarchingFilter> make(Device& device, Extent extent, const WindowJob& job);

  // Throws Cancelled if the monitor asks while it is being compiled.
  virtual void wait(const Monitor& monitor) const = 0;
  // For two different fields of that extent.
  virtual void apply(ConstField source, Field target) = 0;
};

}  // namespace voxmill::internal::backend
