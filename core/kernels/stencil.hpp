#pragma once

#include "kernels/field.hpp"

namespace voxmill::internal::kernels {

// A voxel and the six that share a face with it. Beyond an edge stands the voxel itself.
struct Neighbourhood {
  float centre;
  PerAxis<float> before;
  PerAxis<float> after;

  static VOXMILL_SHARED Neighbourhood around(const ConstField& field, Point p) {
    const float* at = &field[p];
    return {*at,
            {at[p.z > 0 ? -field.plane_stride : 0], at[p.y > 0 ? -field.row_stride : 0],
             at[p.x > 0 ? -1 : 0]},
            {at[p.z + 1 < field.extent.z ? field.plane_stride : 0],
             at[p.y + 1 < field.extent.y ? field.row_stride : 0],
             at[p.x + 1 < field.extent.x ? 1 : 0]}};
  }
};

}  // namespace voxmill::internal::kernels
