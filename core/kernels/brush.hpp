#pragma once

#include "kernels/field.hpp"

namespace voxmill::internal::kernels {

// Sets the voxels within reach of a segment. Positions are in voxels of `field`, times `scale`, in
// which the reach is 1.
struct PaintSegment {
  ConstField field;
  PerAxis<float> scale;
  PerAxis<float> from;
  PerAxis<float> along;
  float value;

  VOXMILL_SHARED float operator()(Point p) const {
    PerAxis<float> offset;
    float ahead = 0;
    float length = 1e-12F;
    VOXMILL_UNROLLED
    for (int axis = 0; axis < 3; ++axis) {
      offset[axis] = static_cast<float>(p[axis]) * scale[axis] - from[axis];
      ahead += offset[axis] * along[axis];
      length += along[axis] * along[axis];
    }
    const float part = clamped(ahead / length, 0.0F, 1.0F);
    float squared = 0;
    VOXMILL_UNROLLED
    for (int axis = 0; axis < 3; ++axis)
      squared += (offset[axis] - part * along[axis]) * (offset[axis] - part * along[axis]);
    return squared <= 1 ? value : field[p];
  }
};

}  // namespace voxmill::internal::kernels
