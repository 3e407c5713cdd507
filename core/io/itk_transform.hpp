#pragma once

#include "data/transform.hpp"

// ITK's text format for transforms.

namespace voxmill::internal::io {

// A warp is written as a displacement field, so its mapping must have no affine part.
std::string itk_text(const Transform& transform);
// A composite is one mapping, and any other list is a series.
Transform parse_itk(std::string_view text);

}  // namespace voxmill::internal::io
