#include "ops/grid/interpolate_rows.hpp"

#include "backend/cuda/check.hpp"
#include "backend/cuda/cuda_device.hpp"
#include "backend/cuda/tiling.cuh"

namespace voxmill::internal::backend::cuda {
namespace {

constexpr int rows_per_block = 4;

template <int Most>
constexpr int voxels_per_thread = Most == 4 ? 4 : 8;

// As SplineTaps::sum, with no branch between the loads.
template <int Taps>
__device__ __forceinline__ float weighted_sum(const float* values,
                                              const Values<float, Taps>& weights) {
  float sum = 0;
#pragma unroll
  for (int k = 0; k < Taps; ++k) {
    const float value = __ldg(values + k);
    sum += weights.at[k] * (Taps != 2 || weights.at[k] != 0 ? value : 0);
  }
  return sum;
}

// A warp takes a stretch of one row, so the taps along z and y serve all of a thread's voxels.
template <int Most, int XTaps>
__global__ void __launch_bounds__(warp* rows_per_block)
    interpolate_rows_kernel(Tiling tiling, Field target,
                            const __grid_constant__ Interpolate<Most> job, int* alarm) {
  constexpr int count = voxels_per_thread<Most>;
  const Point first = tiling.corner(blockIdx.x) + Point{0, threadIdx.x / warp, threadIdx.x % warp};
  if (first.y >= target.extent.y) return;
  const auto length = [&](int axis) { return static_cast<int>(job.source.extent[axis]); };
  const PerAxis<double> start = job.position(first);
  const bool has_rows = job.is_inside(0, start.z) && job.is_inside(1, start.y);
  const SplineTaps<Most> z(has_rows ? start.z : 0, job.taps.z, length(0));
  const SplineTaps<Most> y(has_rows ? start.y : 0, job.taps.y, length(1));

  // With 32 bits after the point, since float64 is slow on most cards.
  long long position =
      __double2ll_rn(fmin(fmax(has_rows ? start.x : -HUGE_VAL, -1e6), 2.1e9) * 0x1p32);
  const long long step = __double2ll_rn(job.map.matrix.x.x * (warp * 0x1p32));
  const auto inner = static_cast<unsigned>(length(2) - (XTaps - 1));
  unsigned columns[count];
  Values<float, XTaps> weights[count];
  bool is_inner[count];
  unsigned near_an_end = 0;
#pragma unroll
  for (int i = 0; i < count; ++i, position += step) {
    const auto voxel = static_cast<int>(position >> 32);
    weights[i] =
        spline_weights<XTaps>(static_cast<float>(static_cast<unsigned>(position)) * 0x1p-32F);
    is_inner[i] = static_cast<unsigned>(voxel - XTaps / 4) < inner;
    columns[i] = is_inner[i] ? voxel - XTaps / 4 : 0;
    if (!is_inner[i] && static_cast<unsigned>(voxel + 1) <= static_cast<unsigned>(length(2)))
      near_an_end |= 1U << i;
  }
  float totals[count]{};
  z.for_each([&](int plane, float plane_weight) {
    y.for_each([&](int row, float row_weight) {
      const float* values = job.source.row(plane, row);
      asm("" : "+l"(values));  // or the compiler works out the row's address again for each load
#pragma unroll
      for (int i = 0; i < count; ++i)
        totals[i] += plane_weight * row_weight * weighted_sum(values + columns[i], weights[i]);
    });
  });
  float* out = &target[first];
  const auto left = static_cast<int>(target.extent.x - first.x);
  float zero = 0;  // or NaN, once a result was not finite
  const auto store = [&](int i, float value) {
    if (i * warp < left) out[Index{i} * warp] = value;
    zero = fmaf(value, 0, zero);
  };
#pragma unroll
  for (int i = 0; i < count; ++i) store(i, is_inner[i] ? totals[i] : job.fill);
  for (; near_an_end != 0; near_an_end &= near_an_end - 1) {
    const int i = __ffs(static_cast<int>(near_an_end)) - 1;
    store(i, job(first + Point{0, 0, Index{i} * warp}));
  }
  if (zero != 0) *alarm = 1;
}

}  // namespace

template <int Most>
void interpolate_rows(Device& device, Field target, const Interpolate<Most>& job) {
  const CudaDevice& gpu = CudaDevice::from(device);
  const Tiling tiling(target.extent, {1, rows_per_block, warp * voxels_per_thread<Most>});
  const auto kernel =
      job.taps.x == 1 ? interpolate_rows_kernel<Most, 1> : interpolate_rows_kernel<Most, Most>;
  kernel<<<tiling.blocks, warp * rows_per_block, 0, gpu.stream()>>>(tiling, target, job,
                                                                    &gpu.alarm());
  check(cudaGetLastError(), "starting a kernel");
}

template void interpolate_rows(Device&, Field, const Interpolate<2>&);
template void interpolate_rows(Device&, Field, const Interpolate<4>&);

}  // namespace voxmill::internal::backend::cuda
