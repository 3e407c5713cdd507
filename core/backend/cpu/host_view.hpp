#pragma once

#include "data/strided_view.hpp"
#include "kernels/field.hpp"

namespace voxmill::internal::backend {

// Of a field in host memory.
template <class Byte, class T>
BasicStridedView<Byte> host_view(const FieldOf<T>& field) {
  constexpr Bytes element = bytes_of<float>;
  return {reinterpret_cast<Byte*>(field.data),
          DType::float32,
          field.extent,
          {element * field.plane_stride, element * field.row_stride, element}};
}

}  // namespace voxmill::internal::backend
