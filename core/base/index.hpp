#pragma once

#include <cstdint>

// VOXMILL_SHARED marks code that is compiled for both the CPU and the GPU.
#ifdef __CUDACC__
#define VOXMILL_SHARED __host__ __device__ __forceinline__
#else
#define VOXMILL_SHARED inline
#endif

#include "base/layers.hpp"

namespace voxmill::internal::base {

// A position or a count, in voxels.
using Index = std::int64_t;

constexpr Index divide_up(Index value, Index by) { return (value + by - 1) / by; }
constexpr Index round_up(Index value, Index multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace voxmill::internal::base
