#pragma once

#include <cuda_runtime_api.h>

#include "data/dtype.hpp"
#include "kernels/field.hpp"

namespace voxmill::internal::backend::cuda {

inline bool can_widen(DType dtype) {
  return dtype == DType::uint8 || dtype == DType::int8 || dtype == DType::uint16 ||
         dtype == DType::int16;
}

// Converts densely packed integers on the device, fewer than 2^31 of them.
void widen(const void* packed, DType dtype, Field target, cudaStream_t stream);

}  // namespace voxmill::internal::backend::cuda
