#pragma once

#include "io/format.hpp"

namespace voxmill::internal::io {

// An OME-TIFF that is compressed, or has a pyramid.
std::unique_ptr<VolumeWriter> create_tiled_ome_tiff(const Output& output);

}  // namespace voxmill::internal::io
