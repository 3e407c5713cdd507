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

// A texture as a rule reads it: in software on a CPU, and on a GPU through the texture unit, whose
// weights have 8 fractional bits.
template <class T>
struct TextureSampler {
  SoftwareSampler<T> software;
  unsigned long long nearest_object = 0;
  unsigned long long linear_object = 0;

#ifdef __CUDA_ARCH__
  VOXMILL_SHARED T nearest(Point p) const { return fetch(nearest_object, p, {}); }
  VOXMILL_SHARED T linear(Point base, PerAxis<float> shift) const {
    return fetch(linear_object, base, shift);
  }

 private:
  static __device__ __forceinline__ T fetch(unsigned long long object, Point base,
                                            PerAxis<float> shift) {
    // The texture unit has voxel i at i + 0.5.
    const auto at = [&](int axis) {
      return static_cast<float>(static_cast<int>(base[axis])) + 0.5F + shift[axis];
    };
    if constexpr (sizeof(T) == sizeof(float)) {
      return tex3D<float>(object, at(2), at(1), at(0));
    } else {
      const float4 texel = tex3D<float4>(object, at(2), at(1), at(0));
      return {texel.x, texel.y, texel.z, texel.w};
    }
  }
#else
  VOXMILL_SHARED T nearest(Point p) const { return software.nearest(p); }
  VOXMILL_SHARED T linear(Point base, PerAxis<float> shift) const {
    return software.linear(base, shift);
  }
#endif
};

}  // namespace voxmill::internal::kernels
