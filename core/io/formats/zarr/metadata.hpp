#pragma once

#include "data/statistics.hpp"
#include "io/chunked_pyramid.hpp"

// What a written OME-Zarr says of itself.

namespace voxmill::internal::io {

// Each level halves the finest axes, so that voxels tend toward cubes.
std::vector<Level> pyramid_of(const Geometry& geometry, DType dtype, Bytes memory);

// Near to a cube, and at most 64 slices deep, so that a slice is quick to show. It is smaller than
// usual where the writer has little memory.
Index5 chunk_for(const Shape& shape, DType dtype, Bytes memory);

// The names and texts of the group's files. `ranges` are those of the channels, or none.
std::map<std::string, std::string> group_files(const Geometry& geometry,
                                               const std::vector<Level>& levels,
                                               const std::vector<Statistics>& ranges,
                                               Index version);
// The text of .zarray or zarr.json.
std::string array_json(const Level& level, DType dtype, const Storage& storage);

}  // namespace voxmill::internal::io
