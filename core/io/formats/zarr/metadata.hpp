#pragma once

#include "data/statistics.hpp"
#include "io/region.hpp"

// What a written OME-Zarr says of itself.

namespace voxmill::internal::io {

struct Level {
  Shape shape;
  // Voxels of the full resolution to one of this level.
  Index5 factor{1, 1, 1, 1, 1};
};

// Each level halves the finest axes, so that voxels tend toward cubes.
std::vector<Level> pyramid_of(const Geometry& geometry);

// Near to a cube, and at most 64 slices deep, so that a slice is quick to show. It is smaller than
// usual where the writer has little memory.
Index5 chunk_for(const Shape& shape, DType dtype, Bytes memory);

// The texts of .zgroup, .zattrs and .zarray. `ranges` are those of the channels that have names.
std::string group_json();
std::string attributes_json(const Geometry& geometry, std::string_view axes,
                            const std::vector<Level>& levels,
                            const std::vector<Statistics>& ranges);
std::string array_json(const Shape& shape, std::string_view axes, DType dtype, Bytes memory);

}  // namespace voxmill::internal::io
