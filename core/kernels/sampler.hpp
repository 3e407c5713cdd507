#pragma once

#include "kernels/field.hpp"

namespace voxmill::internal::kernels {

VOXMILL_SHARED float mix(float a, float b, float weight) { return a + weight * (b - a); }

VOXMILL_SHARED Texel4 mix(const Texel4& a, const Texel4& b, float weight) {
  return {mix(a.x, b.x, weight), mix(a.y, b.y, weight), mix(a.z, b.z, weight),
          mix(a.w, b.w, weight)};
}

// The eight voxels around `base + shift`, clamped to the field, and their weights. Keeping the
// whole and the fractional part apart makes the weights as exact far from the origin as near it.
class TrilinearCell {
 public:
  template <class T>
  VOXMILL_SHARED TrilinearCell(const FieldOf<T>& layout, Point base, PerAxis<float> shift) {
    const Point strides{layout.plane_stride, layout.row_stride, 1};
    for (int axis = 0; axis < 3; ++axis) {
      const Index last = layout.extent[axis] - 1;
      // In this order, NaN becomes a position that is safe to read.
      const float bounded = smaller(larger(-1e18F, shift[axis]), 1e18F);
      const float whole = floorf(bounded);
      const Index low = base[axis] + static_cast<Index>(whole);
      weight_[axis] = bounded - whole;
      // A neighbour with no weight is not read, so that its NaN stays where it is.
      step_[axis] = low >= 0 && low < last && weight_[axis] > 0 ? strides[axis] : 0;
      offset_ += clamped<Index>(low, 0, last) * strides[axis];
    }
  }

  template <class T>
  VOXMILL_SHARED T interpolate(const T* data) const {
    const auto along_x = [&](const T* at) { return mix(at[0], at[step_.x], weight_.x); };
    const auto along_y = [&](const T* at) {
      return mix(along_x(at), along_x(at + step_.y), weight_.y);
    };
    return mix(along_y(data + offset_), along_y(data + offset_ + step_.z), weight_.z);
  }

 private:
  Index offset_ = 0;
  Point step_;
  PerAxis<float> weight_;
};

// What a texture unit does, in software. Voxel i lies at position i, and edges are clamped.
template <class T>
struct SoftwareSampler {
  FieldOf<const T> field;

  VOXMILL_SHARED T nearest(Point p) const {
    for (int axis = 0; axis < 3; ++axis)
      p[axis] = clamped<Index>(p[axis], 0, field.extent[axis] - 1);
    return field[p];
  }
  VOXMILL_SHARED T linear(Point base, PerAxis<float> shift) const {
    return TrilinearCell(field, base, shift).interpolate(field.data);
  }
};

}  // namespace voxmill::internal::kernels
