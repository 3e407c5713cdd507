#pragma once

#include <cuda_runtime_api.h>

#include <variant>

#include "base/size.hpp"
#include "kernels/field.hpp"

namespace voxmill::internal::backend::cuda {

// Rows in host, device or managed memory. Unified addressing tells which.
struct LinearMemory {
  void* data;
  Bytes pitch;
  Index rows_per_plane;
};

// One end of a copy, and the corner of the box there.
struct CopyEnd {
  std::variant<LinearMemory, cudaArray_t> memory;
  Point corner;

  template <class T>
  CopyEnd(const FieldOf<T>& field, Point at = {})
      : memory(LinearMemory{const_cast<void*>(static_cast<const void*>(field.data)),
                            bytes_of<T> * field.row_stride, field.plane_stride / field.row_stride}),
        corner(at) {}
  CopyEnd(cudaArray_t array, Point at = {}) : memory(array), corner(at) {}
};

// The one place that knows where cudaMemcpy3D counts bytes and where it counts elements.
cudaMemcpy3DParms copy_parameters(const CopyEnd& source, const CopyEnd& target, Extent extent,
                                  Bytes element);

// Every 3D copy: any box, between any two of host memory, pitched buffers and arrays.
void copy_3d(const CopyEnd& source, const CopyEnd& target, Extent extent, Bytes element,
             cudaStream_t stream);

}  // namespace voxmill::internal::backend::cuda
