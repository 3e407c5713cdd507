#include "backend/cuda/check.hpp"

#include "base/error.hpp"

namespace voxmill::internal::backend::cuda {

void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  throw Error("the GPU failed while {}: {} ({}). --device cpu works without it", doing,
              cudaGetErrorString(status), cudaGetErrorName(status));
}

void check_allocation(cudaError_t status, Bytes size) {
  if (status != cudaErrorMemoryAllocation) {
    check(status, "allocating memory");
    return;
  }
  std::size_t free = 0;
  std::size_t total = 0;
  cudaMemGetInfo(&free, &total);
  cudaGetLastError();
  throw OutOfMemory(
      "not enough GPU memory: another {} is needed, and {} of {} is free. Close other programs "
      "that use the GPU, work on a smaller part of the volume, or use --device cpu",
      to_string(size), to_string(Bytes(static_cast<Index>(free))),
      to_string(Bytes(static_cast<Index>(total))));
}

}  // namespace voxmill::internal::backend::cuda
