#pragma once

#include "io/formats/zarr/array.hpp"
#include "io/io.hpp"

// A volume that several processes write at once, each to chunks of its own.

namespace voxmill::internal::io {

// A folder within the parts for the writers' own notes. It goes when the parts are published.
inline constexpr std::string_view parts_notes = "notes";

std::unique_ptr<ZarrArray> open_parts(const std::filesystem::path& folder, const Shape& shape,
                                      DType dtype);

bool names_zarr(const std::filesystem::path& path);
// Turns the complete parts into the OME-Zarr at `path`, on the same disk, without copying them. The
// options must have a commit.
void publish_parts(const std::filesystem::path& folder, const std::filesystem::path& path,
                   Geometry geometry, DType dtype, WriteOptions options, Monitor& monitor);

}  // namespace voxmill::internal::io
