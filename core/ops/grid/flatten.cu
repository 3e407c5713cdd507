#include "ops/grid/flatten.hpp"

#include "backend/cuda/check.hpp"
#include "backend/cuda/cuda_device.hpp"
#include "backend/cuda/tiling.cuh"
#include "kernels/selection.hpp"

namespace voxmill::internal::backend::cuda {
namespace {

constexpr int threads = 256;
// Enough loads in flight to fill the bus.
constexpr int batch = 8;

// The four totals of every `step`-th of `count` quads that lie `stride` floats apart, from `first`
// on.
template <bool Adds>
__device__ __forceinline__ Values<LineTotal<Adds>, 4> totals_of(const float* line, Index first,
                                                                int step, Index count, Index stride,
                                                                Flattening kind) {
  Values<LineTotal<Adds>, 4> sums;
  const float sign = LineTotal<Adds>::sign(kind);
  const float nothing = sign * static_cast<float>(LineTotal<Adds>().total);
  for (Index at = first; at < count; at += Index{batch} * step) {
    const auto left = static_cast<int>(smaller(count - at, Index{batch} * step));
    float4 quads[batch];
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      quads[i] = {nothing, nothing, nothing, nothing};
      if (i * step < left)
        quads[i] = *reinterpret_cast<const float4*>(line + (at + Index{i} * step) * stride);
    }
#pragma unroll
    for (int i = 0; i < 4 * batch; ++i) sums.at[i % 4].add(sign * (&quads[i / 4].x)[i % 4]);
  }
  return sums;
}

__device__ __forceinline__ Index thread_number() {
  return Index{blockIdx.x} * threads + threadIdx.x;
}

// A thread to each four lines along z or y, beside its neighbours in x.
template <bool Adds>
__global__ void __launch_bounds__(threads)
    flatten_across(ConstField source, Field target, Index stride, Index count, Flattening kind,
                   int* alarm) {
  const Index quads = divide_up(target.extent.x, 4);
  const Index row = thread_number() / quads;
  const Point p{row / target.extent.y, row % target.extent.y, thread_number() % quads * 4};
  if (p.z >= target.extent.z) return;
  const auto sums = totals_of<Adds>(&source[p], 0, 1, count, stride, kind);
#pragma unroll
  for (int lane = 0; lane < 4; ++lane) {
    if (p.x + lane >= target.extent.x) break;
    const float result = (&target[p])[lane] = sums.at[lane].result(kind, count);
    if (!is_finite(result)) *alarm = 1;
  }
}

// A warp to each row.
template <bool Adds>
__global__ void __launch_bounds__(threads)
    flatten_rows(ConstField source, Field target, Flattening kind, int* alarm) {
  const Index row = thread_number() / warp;
  const Point p{row / target.extent.y, row % target.extent.y, 0};
  if (p.z >= target.extent.z) return;
  const Index width = source.extent.x;
  const Index lane = threadIdx.x % warp;
  const auto sums = totals_of<Adds>(&source[p], lane, warp, width / 4, 4, kind);
  LineTotal<Adds> sum;
  if (lane < width % 4) sum.add(sum.sign(kind) * (&source[p])[width - 1 - lane]);
#pragma unroll
  for (const LineTotal<Adds>& part : sums.at) sum.add(part.total);
  for (int lanes = warp / 2; lanes > 0; lanes /= 2)
    sum.add(__shfl_down_sync(~0U, sum.total, lanes));
  if (lane != 0) return;
  target[p] = sum.result(kind, source.extent.x);
  if (!is_finite(target[p])) *alarm = 1;
}

}  // namespace

void flatten(Device& device, ConstField source, Field target, int axis, Flattening kind) {
  const CudaDevice& gpu = CudaDevice::from(device);
  const auto blocks = static_cast<unsigned>(divide_up(
      target.extent.rows() * (axis == 2 ? warp : divide_up(target.extent.x, 4)), threads));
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
