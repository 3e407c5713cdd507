#pragma once

#include "kernels/boundary.hpp"
#include "kernels/field.hpp"

namespace voxmill::internal::kernels {

// What a pass of a rule knows of the window that it goes over. All its fields have these strides.
struct Frame {
  PerAxis<int> extent;
  // Where the window lies in the whole volume, whose edges it passes if they wrap round.
  PerAxis<int> origin;
  PerAxis<int> whole;
  // The voxels that are checked and added up. The rest are a tile's halo.
  PerAxis<int> core_begin;
  PerAxis<int> core_end;
  // A channel that is not finite lowers `failure` to this plus its number.
  int failure_base;
  // Of this launch, where it is one of several.
  unsigned first_block;
  int* failure;
  Index row_stride;
  Index plane_stride;
  // A row for each total, with a column for each part of the work.
  FieldOf<double> partial_totals;

  VOXMILL_SHARED Index offset(int z, int y, int x) const {
    return z * plane_stride + y * row_stride + x;
  }
  VOXMILL_SHARED int in_whole(int axis, int index) const {
    const int at = origin[axis] + index;
    return at < whole[axis] ? at : at - whole[axis];
  }
  VOXMILL_SHARED float position(int axis, int index) const {
    const int centre = whole[axis] / 2;
    return static_cast<float>(in_whole(axis, index) - centre);
  }
  VOXMILL_SHARED Index voxel_number(int z, int y, int x) const {
    return (Index{in_whole(0, z)} * whole.y + in_whole(1, y)) * whole.x + in_whole(2, x);
  }
  VOXMILL_SHARED bool in_core(int axis, int index) const {
    return index >= core_begin[axis] && index < core_end[axis];
  }
};

}  // namespace voxmill::internal::kernels
