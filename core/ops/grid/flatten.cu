#include "ops/grid/flatten.hpp"

#include "backend/cuda/check.hpp"
#include "backend/cuda/cuda_device.hpp"

namespace voxmill::internal::backend::cuda {
namespace {

constexpr int threads = 256;
constexpr int warp = 32;
// Enough loads in flight to fill the bus.
constexpr int batch = 8;

// Every `step`-th of `count` voxels that lie `stride` apart, from `first` on.
template <bool Adds>
__device__ __forceinline__ LineTotal<Adds> total_of(const float* line, Index first, Index step,
                                                    Index count, Index stride, Flattening kind) {
  LineTotal<Adds> sum;
  const float sign = sum.sign(kind);
  const float nothing = sign * static_cast<float>(sum.total);
  for (Index at = first; at < count; at += batch * step) {
    float values[batch];
#pragma unroll
    for (int i = 0; i < batch; ++i)
      values[i] = at + i * step < count ? line[(at + i * step) * stride] : nothing;
#pragma unroll
    for (const float value : values) sum.add(sign * value);
  }
  return sum;
}

__device__ __forceinline__ Index thread_number() {
  return Index{blockIdx.x} * threads + threadIdx.x;
}

// A thread to each line along z or y, beside its neighbours in x.
template <bool Adds>
__global__ void __launch_bounds__(threads)
    flatten_across(ConstField source, Field target, Index stride, Index count, Flattening kind,
                   int* alarm) {
  const Index row = thread_number() / target.extent.x;
  const Point p{row / target.extent.y, row % target.extent.y, thread_number() % target.extent.x};
  if (p.z >= target.extent.z) return;
  target[p] = total_of<Adds>(&source[p], 0, 1, count, stride, kind).result(kind, count);
  if (!is_finite(target[p])) *alarm = 1;
}

// A warp to each row.
template <bool Adds>
__global__ void __launch_bounds__(threads)
    flatten_rows(ConstField source, Field target, Flattening kind, int* alarm) {
  const Index row = thread_number() / warp;
  const Point p{row / target.extent.y, row % target.extent.y, 0};
  if (p.z >= target.extent.z) return;
  auto sum = total_of<Adds>(&source[p], threadIdx.x % warp, warp, source.extent.x, 1, kind);
  for (int lanes = warp / 2; lanes > 0; lanes /= 2)
    sum.add(__shfl_down_sync(~0U, sum.total, lanes));
  if (threadIdx.x % warp != 0) return;
  target[p] = sum.result(kind, source.extent.x);
  if (!is_finite(target[p])) *alarm = 1;
}

}  // namespace

void flatten(Device& device, ConstField source, Field target, int axis, Flattening kind) {
  const CudaDevice& gpu = CudaDevice::from(device);
  const auto blocks =
      static_cast<unsigned>(divide_up(target.extent.count() * (axis == 2 ? warp : 1), threads));
  if (axis == 2) {
    const auto kernel = adds(kind) ? flatten_rows<true> : flatten_rows<false>;
    kernel<<<blocks, threads, 0, gpu.stream()>>>(source, target, kind, &gpu.alarm());
  } else {
    const auto kernel = adds(kind) ? flatten_across<true> : flatten_across<false>;
    kernel<<<blocks, threads, 0, gpu.stream()>>>(
        source, target, axis == 0 ? source.plane_stride : source.row_stride, source.extent[axis],
        kind, &gpu.alarm());
  }
  check(cudaGetLastError(), "starting a projection");
}

}  // namespace voxmill::internal::backend::cuda
