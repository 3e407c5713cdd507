#pragma once

#include "ops/single_step.hpp"

namespace voxmill::internal::ops {

// For an operation whose result is what `needs` asks for, as it is.
inline Footprint copy_footprint(const Geometry& output, decltype(Footprint::needs) needs) {
  return {.output = output,
          .memory = float_volumes(output.shape.extent(), 1),
          .keeps_range = true,
          .takes_any_pitch = true,
          .moves_values = true,
          .needs = std::move(needs)};
}

inline std::unique_ptr<Runner> copying(Device& device, const Window& window) {
  return single_step(device, window.output,
                     [&device](ConstField in, Field out) { device.copy(in, out); });
}

}  // namespace voxmill::internal::ops
