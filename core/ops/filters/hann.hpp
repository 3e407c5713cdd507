#pragma once

#include <algorithm>
#include <numbers>

#include "backend/field_tools.hpp"
#include "data/volume.hpp"

namespace voxmill::internal::ops {

// One row for each axis: a periodic Hann window, centred, with a mean square of 1.
inline Buffer hann_windows(Device& device, Extent extent) {
  const Index longest = std::max({extent.z, extent.y, extent.x});
  Volume rows({Shape::of({1, 3, longest})}, DType::float32);
  for (int axis = 0; axis < 3; ++axis) {
    const auto length = static_cast<double>(extent[axis]);
    const double mean_square = length > 2 ? 3.0 / 8 : 1 / (length * length);
    for (Index i = 0; i < longest; ++i) {
      const double wave = std::sin(std::numbers::pi * (static_cast<double>(i) + 0.5) / length);
      rows.floats()[axis * longest + i] = static_cast<float>(wave * wave / std::sqrt(mean_square));
    }
  }
  return uploaded(device, rows.view());
}

}  // namespace voxmill::internal::ops
