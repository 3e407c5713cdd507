#pragma once

#include "kernels/boundary.hpp"

// Copies from global to shared memory that a thread need not wait for. On Turing it does wait.
namespace voxmill::internal::backend::cuda {

template <int Floats>
__device__ __forceinline__ void start_copy(float* shared, const float* global) {
#if __CUDA_ARCH__ >= 800
  const auto to = static_cast<unsigned>(__cvta_generic_to_shared(shared));
  if constexpr (Floats == 4) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(global) : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(global) : "memory");
  }
#else
  if constexpr (Floats == 4) {
    *reinterpret_cast<float4*>(shared) = *reinterpret_cast<const float4*>(global);
  } else {
    *shared = *global;
  }
#endif
}

__device__ __forceinline__ void end_batch_of_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// For all of this thread's batches but the latest few.
template <int Pending>
__device__ __forceinline__ void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}

// source_index, out of line, since it is needed only at the edges.
inline __device__ __noinline__ int beyond_edge(int position, int length, Boundary boundary) {
  return static_cast<int>(source_index(position, length, boundary));
}

__device__ __forceinline__ int quick_source(int position, Index length, Boundary boundary) {
  return static_cast<unsigned>(position) < static_cast<unsigned>(length)
             ? position
             : beyond_edge(position, static_cast<int>(length), boundary);
}

}  // namespace voxmill::internal::backend::cuda
