#pragma once

#include "io/format.hpp"
#include "io/text_header.hpp"

namespace voxmill::internal::io {

struct NrrdAxes {
  Geometry geometry;
  // Slowest first.
  std::string letters;
  // What a vector's components run along.
  std::array<WorldVector, 3> vector_frame{};
};

// Tells space, time and components apart, and places the volume in the world.
NrrdAxes read_nrrd_axes(const Fields& fields, const Fields& pairs, const Input& input);

}  // namespace voxmill::internal::io
