#pragma once

#include "io/formats/tiff/stack.hpp"

namespace voxmill::internal::io {

bool is_ome(const TiffTags& tags);
// Replaces the stack's pages, which are those of `input`, with the chosen image's, which may lie in
// other files too.
void apply_ome(const TiffTags& tags, const Input& input, TiffStack& stack);
// The description for pages in the order t, z, c.
std::string ome_xml(const Geometry& geometry, DType dtype);

}  // namespace voxmill::internal::io
