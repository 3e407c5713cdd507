#pragma once

#include <string_view>

#include "data/volume.hpp"
#include "ops/runner.hpp"

// Second volumes that an operation takes beside its input: kernels, PSFs, masks and labels.

namespace voxmill::internal::ops {

// Throws, naming `flag`, if the volume holds NaN, infinity or a value too large for float32.
void require_finite(const Volume& volume, std::string_view flag);

// A kernel has one time point, and one channel or one for each of the input's.
void check_kernel(const Volume& kernel, const Geometry& input, std::string_view flag);

// Both throw, naming `flag`, unless the volume has the input's sides. The second also needs one
// time point or the input's, and warns if the two lie apart in the world.
void require_same_sides(const Geometry& input, const Geometry& other, std::string_view flag);
void require_same_grid(const Geometry& input, const Geometry& other, std::string_view flag,
                       Monitor& monitor);

inline Index kernel_channel(const Volume& kernel, const Item& item) {
  return kernel.shape().c == 1 ? 0 : item.first_channel;
}

}  // namespace voxmill::internal::ops
