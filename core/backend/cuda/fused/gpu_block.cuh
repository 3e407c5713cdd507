#pragma once

#include "backend/cuda/block_sums.cuh"
#include "kernels/fft/columns.hpp"
#include "kernels/fft/rows.hpp"

// All that a fused kernel includes when it is compiled at run time.

namespace voxmill::internal::backend::fused {

using namespace kernels::fft;

struct GpuBlock {
  static __device__ __forceinline__ Complex* tile() {
    extern __shared__ Complex shared_tile[];
    return shared_tile;
  }
  static __device__ __forceinline__ unsigned index() { return blockIdx.x; }
  static __device__ __forceinline__ unsigned count() { return gridDim.x; }

  template <class Body>
  __device__ __forceinline__ void phase(const Body& body) {
    if (started) __syncthreads();
    started = true;
    // Read afresh each time. Otherwise the compiler keeps one phase's addresses and twiddle factors
    // for a later one, and spills registers to do so.
    unsigned thread = 0;
    asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
    __builtin_assume(thread < 1024);
    body(static_cast<int>(thread));
  }

  static __device__ __forceinline__ void add_sums(const LinkSumsOf<float>& sums,
                                                  LinkSumsOf<double>* totals) {
    cuda::add_block_sums(sums, totals);
  }

  bool started = false;
};

}  // namespace voxmill::internal::backend::fused
