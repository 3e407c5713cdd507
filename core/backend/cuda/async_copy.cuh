#pragma once

#include "kernels/boundary.hpp"

// Copies from global to shared memory that a thread need not wait for. On Turing it does wait.
namespace voxmill::internal::backend::cuda {

// Writes zeros if the source does not `exist`, whose address must still be a real one.
template <int Floats>
__device__ __forceinline__ void start_copy(float* shared, const float* global, bool exists = true) {
#if __CUDA_ARCH__ >= 800
  const auto to = static_cast<unsigned>(__cvta_generic_to_shared(shared));
  if constexpr (Floats == 4) {
    asm volatile(
        "{.reg .pred p; setp.eq.s32 p, %2, 0; cp.async.cg.shared.global [%0], [%1], 16, p;}" ::"r"(
            to),
        "l"(global), "r"(int{exists})
        : "memory");
  } else {
    asm volatile(
        "{.reg .pred p; setp.eq.s32 p, %2, 0; cp.async.ca.shared.global [%0], [%1], 4, p;}" ::"r"(
            to),
        "l"(global), "r"(int{exists})
        : "memory");
  }
#else
  if constexpr (Floats == 4) {
    *reinterpret_cast<float4*>(shared) =
        exists ? *reinterpret_cast<const float4*>(global) : float4{};
  } else {
    *shared = exists ? *global : 0;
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
  // Dividing 64 bits takes five times as long, unless both numbers are small and positive.
  if (position < 0 && boundary == Boundary::reflect) position = -1 - position;
  return static_cast<int>(source_index(position, length, boundary));
}

__device__ __forceinline__ int quick_source(int position, Index length, Boundary boundary) {
  return static_cast<unsigned>(position) < static_cast<unsigned>(length)
             ? position
             : beyond_edge(position, static_cast<int>(length), boundary);
}

}  // namespace voxmill::internal::backend::cuda
