#pragma once

#include "io/format.hpp"
#include "io/formats/zarr/array.hpp"

namespace voxmill::internal::io {

// `image` is an N5 dataset, or a group whose datasets s0, s1, ... are its levels.
std::unique_ptr<VolumeReader> open_n5(const ZarrNode& image, FileHeader header, const Input& input);

}  // namespace voxmill::internal::io
