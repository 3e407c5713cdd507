#pragma once

#include "io/formats/tiff/stack.hpp"

namespace voxmill::internal::io {

bool is_imagej(const TiffTags& tags);
// Arranges and calibrates the stack's pages as ImageJ's description says.
void apply_imagej(const TiffTags& tags, std::endian byte_order, TiffStack& stack,
                  const Input& input);
// The tags for pages in the order t, z, c, in a little-endian file.
TiffTags imagej_tags(const Geometry& geometry);

}  // namespace voxmill::internal::io
