#include "backend/cuda/check.hpp"
#include "backend/cuda/widen.hpp"

namespace voxmill::internal::backend::cuda {
namespace {

constexpr int threads = 256;

template <class T>
__global__ void widen_kernel(const void* packed, Field target) {
  const unsigned i = blockIdx.x * threads + threadIdx.x;
  if (i >= target.extent.count()) return;
  const auto width = static_cast<unsigned>(target.extent.x);
  const auto height = static_cast<unsigned>(target.extent.y);
  target[{i / width / height, i / width % height, i % width}] = static_cast<const T*>(packed)[i];
}

}  // namespace

void widen(const void* packed, DType dtype, Field target, cudaStream_t stream) {
  auto* kernel = widen_kernel<std::uint8_t>;
  if (dtype == DType::int8) kernel = widen_kernel<std::int8_t>;
  if (dtype == DType::uint16) kernel = widen_kernel<std::uint16_t>;
  if (dtype == DType::int16) kernel = widen_kernel<std::int16_t>;
  kernel<<<divide_up(target.extent.count(), threads), threads, 0, stream>>>(packed, target);
  check(cudaGetLastError(), "converting voxels");
}

}  // namespace voxmill::internal::backend::cuda
