#pragma once

#include <string_view>

#include "data/volume.hpp"
#include "ops/runner.hpp"

// Second volumes that an operation takes beside its input: kernels and PSFs.

namespace voxmill::internal::ops {

// Throws, naming `flag`, if the volume holds NaN, infinity or a value too large for float32.
void require_finite(const Volume& volume, std::string_view flag);

// A kernel has one time point, and one channel or one for each of the input's.
void check_kernel(const Volume& kernel, const Geometry& input, std::string_view flag);

inline Index kernel_channel(const Volume& kernel, const Item& item) {
  return kernel.shape().c == 1 ? 0 : item.first_channel;
}

}  // namespace voxmill::internal::ops
