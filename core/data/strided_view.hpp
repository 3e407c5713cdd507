#pragma once

#include <cstddef>

#include "data/dtype.hpp"
#include "data/shape.hpp"

namespace voxmill::internal::data {

// Someone else's 3D host data, of any element type and any strides: negative, zero or unaligned.
template <class Byte>
struct BasicStridedView {
  Byte* data = nullptr;  // voxel (0, 0, 0)
  DType dtype = DType::float32;
  Extent extent;
  PerAxis<Bytes> strides;

  static BasicStridedView dense(Byte* data, DType dtype, Extent extent) {
    const Bytes element = size_of(dtype);
    return {data, dtype, extent, {element * extent.x * extent.y, element * extent.x, element}};
  }

  Byte* at(Point p) const {
    return data + (strides.z * p.z + strides.y * p.y + strides.x * p.x).count();
  }
  BasicStridedView crop(const Box& box) const {
    return {at(box.corner), dtype, box.extent, strides};
  }

  operator BasicStridedView<const std::byte>() const { return {data, dtype, extent, strides}; }
};

using StridedView = BasicStridedView<std::byte>;
using ConstStridedView = BasicStridedView<const std::byte>;

// Copies between views of one extent on all cores, converting the type. An integer target is
// rounded (ties to even) and saturated, and refuses NaN; a narrower float saturates at its largest
// finite value. Returns how many voxels were clipped in those ways.
Index copy_converting(ConstStridedView source, StridedView target);

double value_at(ConstStridedView view, Point p);

}  // namespace voxmill::internal::data
