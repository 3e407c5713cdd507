#pragma once

#include "io/io.hpp"

namespace voxmill::internal::gui {

// An OME-Zarr of 8192³ voxels of uint16 with its pyramid, in gzipped chunks of 64³. Every chunk is
// a link to one piece of the specimen, so it takes next to no room, though each is read and decoded
// anew.
void write_terabyte(const std::filesystem::path& path, const Volume& specimen);

}  // namespace voxmill::internal::gui
