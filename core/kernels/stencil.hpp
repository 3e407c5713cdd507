#pragma once

#include "kernels/field.hpp"
#include "kernels/selection.hpp"

// A stencil rule takes a Site and gives Values, one for each of its `outputs`.
namespace voxmill::internal::kernels {

inline constexpr int stencil_reach = 2;

// GPU kernels that march along z count planes, and the bytes within one, in 32 bits.
VOXMILL_SHARED bool has_small_planes(Extent extent) {
  return larger(extent.z, extent.y * round_up(extent.x, 1024)) < Index{1} << 30;
}

template <int Count>
struct Targets {
  Field at[Count];
};

// A voxel from which a rule reads fields of one extent, or steps up to `stencil_reach` away on each
// axis. Past an edge the volume is reflected. The steps are constants once the rule is inlined, so
// the reader can share loads among them.
template <class Reader>
struct Site {
  const Reader& reader;
  int z = 0;
  int y = 0;
  int x = 0;

  VOXMILL_SHARED float operator[](const ConstField& field) const {
    return reader.read(field, z, y, x);
  }
  VOXMILL_SHARED Site moved(int axis, int by) const {
    return {reader, z + (axis == 0 ? by : 0), y + (axis == 1 ? by : 0), x + (axis == 2 ? by : 0)};
  }
  VOXMILL_SHARED int index(int axis) const {
    return reader.origin[axis] + (axis == 0 ? z : 0) + (axis == 1 ? y : 0) + (axis == 2 ? x : 0);
  }
  VOXMILL_SHARED bool is_first(int axis) const { return index(axis) <= 0; }
  VOXMILL_SHARED bool is_last(int axis) const { return index(axis) + 1 >= reader.sides[axis]; }
};

// source_index for reflection, a few voxels past an edge. A branch would keep the CPU from
// vectorising.
VOXMILL_SHARED int reflected(int index, int length) {
  index = larger(index, -1 - index);
  return larger(smaller(index, length - 1) - larger(index - length, 0), 0);
}

// With `Inner`, only for sites whose steps pass no end of their row.
template <bool Inner = false>
struct VoxelReader {
  PerAxis<int> origin;
  PerAxis<int> sides;

  VOXMILL_SHARED float read(const ConstField& field, int z, int y, int x) const {
    return field.row(
        reflected(origin.z + z, sides.z),
        reflected(origin.y + y, sides.y))[Inner ? origin.x + x : reflected(origin.x + x, sides.x)];
  }
};

VOXMILL_SHARED PerAxis<int> as_ints(Index z, Index y, Index x) {
  return {static_cast<int>(z), static_cast<int>(y), static_cast<int>(x)};
}

}  // namespace voxmill::internal::kernels
