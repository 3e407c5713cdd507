#pragma once

#include "data/extent.hpp"
#include "kernels/maths.hpp"

namespace voxmill::internal::kernels {

// A view of pitched memory on some device. The strides count elements.
template <class T>
struct FieldOf {
  T* data = nullptr;
  Extent extent;
  Index row_stride = 0;
  Index plane_stride = 0;

  VOXMILL_SHARED Index offset(Point p) const { return p.z * plane_stride + p.y * row_stride + p.x; }
  VOXMILL_SHARED T& operator[](Point p) const { return data[offset(p)]; }
  VOXMILL_SHARED T* row(Index z, Index y) const { return data + offset({z, y, 0}); }
  // For a field whose rows start on 16-byte boundaries, which lets a GPU join neighbouring loads.
  VOXMILL_SHARED T* aligned_row(Index z, Index y) const {
    return static_cast<T*>(__builtin_assume_aligned(row(z, y), 16));
  }
  VOXMILL_SHARED void store(Point p, T value) const { (*this)[p] = value; }

  FieldOf crop(const Box& box) const {
    return {data + offset(box.corner), box.extent, row_stride, plane_stride};
  }
  VOXMILL_SHARED operator FieldOf<const T>() const {
    return {data, extent, row_stride, plane_stride};
  }
};

using Field = FieldOf<float>;
using ConstField = FieldOf<const float>;

// Three fields of one extent and the same strides: the components of a vector.
template <class T>
struct VectorFieldOf {
  FieldOf<T> x;
  FieldOf<T> y;
  FieldOf<T> z;

  VOXMILL_SHARED Vector3 operator[](Point p) const {
    const Index at = x.offset(p);
    return {x.data[at], y.data[at], z.data[at]};
  }
  VOXMILL_SHARED void store(Point p, Vector3 value) const {
    const Index at = x.offset(p);
    x.data[at] = value.x;
    y.data[at] = value.y;
    z.data[at] = value.z;
  }
  VOXMILL_SHARED operator VectorFieldOf<const T>() const { return {x, y, z}; }
};

using VectorField = VectorFieldOf<float>;
using ConstVectorField = VectorFieldOf<const float>;

template <class T>
VOXMILL_SHARED Extent extent_of(const FieldOf<T>& field) {
  return field.extent;
}

template <class T>
VOXMILL_SHARED Extent extent_of(const VectorFieldOf<T>& field) {
  return field.x.extent;
}

}  // namespace voxmill::internal::kernels
