#pragma once

#include "kernels/links.hpp"

namespace voxmill::internal::backend::cuda {

// Adds every thread's sums to `totals`. All threads of a 1D block of whole warps must call it.
__device__ __forceinline__ void add_block_sums(const LinkSumsOf<float>& sums,
                                               LinkSumsOf<double>* totals) {
  constexpr int count = LinkSumsOf<float>::count;
  __shared__ float per_warp[count][32];
#pragma unroll
  for (int i = 0; i < count; ++i) {
    float value = sums.value[i];
    for (int distance = 16; distance > 0; distance /= 2)
      value += __shfl_down_sync(~0U, value, distance);
    if (threadIdx.x % 32 == 0) per_warp[i][threadIdx.x / 32] = value;
  }
  __syncthreads();
  if (threadIdx.x >= count) return;
  double total = 0;
  for (unsigned i = 0; i < blockDim.x / 32; ++i) total += per_warp[threadIdx.x][i];
  atomicAdd(&totals->value[threadIdx.x], total);
}

}  // namespace voxmill::internal::backend::cuda
