#pragma once

#include "data/geometry.hpp"

namespace voxmill::internal::ops {

// For an operation that turns each channel into the x, y and z components of a vector.
inline Geometry with_vector_per_channel(const Geometry& input) {
  Geometry output = input;
  output.shape.c = checked_product({input.shape.c, 3});
  output.vector_field = input.shape.c == 1;
  output.forget_channels();
  for (const std::string& name : input.channel_names) {
    for (const char* component : {" x", " y", " z"})
      output.channel_names.push_back(name + component);
  }
  return output;
}

}  // namespace voxmill::internal::ops
