#pragma once

#include "backend/cuda/cuda_device.hpp"
#include "backend/cuda/launch.hpp"
#include "backend/cuda/plane_queue.cuh"
#include "backend/cuda/tiling.cuh"
#include "backend/marching_filter.hpp"
#include "kernels/stencil.hpp"

// Two steps of a light stencil in one pass over memory. A thread marches a patch along z, and takes
// the first step on that patch and its rim, in registers.
namespace voxmill::internal::backend::cuda {

inline constexpr PlaneMarch two_steps{
    Gathering::dense, {{{-2, 5}}, {{-2, 5}}, {{-2, 5}}}, 1, {}, 2, 4, 128};

// The last three planes of a patch with its rim. Cells that no rule reads take no registers.
template <int Rim>
struct PatchReader {
  static constexpr int rows = two_steps.rows + 2 * Rim;
  static constexpr int columns = two_steps.columns + 2 * Rim;

  float cells[3][rows][columns]{};

  VOXMILL_SHARED float read(const ConstField&, int z, int y, int x) const {
    return cells[z + 1][y + Rim][x + Rim];
  }
  template <class Value>
  __device__ __forceinline__ void advance(const Value& value) {
#pragma unroll
    for (int i = 0; i < rows * columns; ++i) {
      const int y = i / columns;
      const int x = i % columns;
      cells[0][y][x] = cells[1][y][x];
      cells[1][y][x] = cells[2][y][x];
      cells[2][y][x] = value(y - Rim, x - Rim);
    }
  }
};

template <class Rule>
__global__ void __launch_bounds__(two_steps.threads, 3)
    double_stencil_kernel(Tiling tiling, Field target, const __grid_constant__ Rule rule,
                          int* alarm) {
  constexpr int width = PlaneQueue<two_steps>::width;
  constexpr int across = two_steps.tile_width() / two_steps.columns;
  __shared__ alignas(16) float cells[two_steps.shared_floats()];
  const Point corner = tiling.corner(blockIdx.x);
  const int count = static_cast<int>(smaller(tiling.tile.z, target.extent.z - corner.z)) + 4;
  PlaneQueue<two_steps> queue(rule.source, Boundary::reflect, cells,
                              as_ints(corner.z, corner.y, corner.x), count);
  const auto x = static_cast<int>(threadIdx.x % across * two_steps.columns);
  const auto y = static_cast<int>(threadIdx.x / across * two_steps.rows);
  const auto own_rows =
      static_cast<int>(corner.x + x < target.extent.x ? target.extent.y - corner.y - y : 0);
  float* out = &target[{corner.z, corner.y + y, corner.x + x}];

  PatchReader<2> before;
  PatchReader<1> between;
  float zero = 0;  // or NaN, once a result was not finite
  const auto advance = [&](int step) {
    const float* plane = queue.take() + (y * width + x);
    float loaded[PatchReader<2>::rows][12];
#pragma unroll
    for (int row = 0; row < PatchReader<2>::rows; ++row)
      read_floats<12, 4>(loaded[row], plane + Index{row} * width);
    before.advance([&](int row, int column) { return loaded[row + 2][column + 4]; });
    between.advance([&](int row, int column) {
      return rule(Site<PatchReader<2>>{before, 0, row, column}).at[0];
    });
    if (step < 4) return;
#pragma unroll
    for (int row = 0; row < two_steps.rows; ++row) {
      float results[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        results[i] = rule(Site<PatchReader<1>>{between, 0, row, i}).at[0];
        zero = fmaf(results[i], 0, zero);
      }
      if (row < own_rows) {
        *reinterpret_cast<float4*>(out + row * target.row_stride) = {results[0], results[1],
                                                                     results[2], results[3]};
      }
    }
    out += target.plane_stride;
  };
  // After three planes, each is back in its own registers.
#pragma unroll 1
  for (int step = 0; step < count; step += 3) {
    advance(step);
    if (step + 1 == count) break;
    advance(step + 1);
    if (step + 2 == count) break;
    advance(step + 2);
  }
  if (zero != 0) *alarm = 1;
}

template <class Rule>
void stencil_twice(Device& device, Field target, const Rule& rule) {
  const CudaDevice& gpu = CudaDevice::from(device);
  Extent tile(target.extent.z, two_steps.tile_height(), two_steps.tile_width());
  tile.z =
      stretch_for(tile.z, Tiling(target.extent, tile).blocks, 4, Index{3} * gpu.multiprocessors());
  const Tiling tiling(target.extent, tile);
  double_stencil_kernel<<<tiling.blocks, two_steps.threads, 0, gpu.stream()>>>(tiling, target, rule,
                                                                               &gpu.alarm());
  check(cudaGetLastError(), "starting a kernel");
}

}  // namespace voxmill::internal::backend::cuda

#define VOXMILL_GPU_STENCIL_TWICE(Rule) \
  VOXMILL_GPU_LOOP(void stencil_twice, (Device&, Field, const Rule&))
