#pragma once

#include "backend/cuda/tiling.cuh"
#include "kernels/stencil.hpp"

// Each thread owns four neighbours in x and marches along z, a rule's `batch` of planes at a time.
namespace voxmill::internal::backend::cuda {

inline constexpr int stencil_lanes = 32;
inline constexpr int stencil_rows = 8;
inline constexpr int stencil_threads = stencil_lanes * stencil_rows;
inline constexpr Extent stencil_tile(8, stencil_rows, Index{4} * stencil_lanes);

// Its loads count as free of side effects, so the compiler makes each of them once.
struct QuadReader {
  PerAxis<int> origin;
  PerAxis<int> sides;

  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): not on the device
  VOXMILL_SHARED float read([[maybe_unused]] const ConstField& field, [[maybe_unused]] int z,
                            [[maybe_unused]] int y, [[maybe_unused]] int x) const {
    float quad[4]{};
#ifdef __CUDA_ARCH__
    // A block's threads share the plane, and a thread's place in it is the same in every plane.
    const auto in_plane =
        static_cast<unsigned>(reflected(origin.y + y, sides.y) * field.row_stride) +
        (x < 0 || x > 3 ? reflected(origin.x + x, sides.x) : origin.x);
    const char* from =
        reinterpret_cast<const char*>(field.row(reflected(origin.z + z, sides.z), 0)) +
        in_plane * 4U;
    if (x < 0 || x > 3) {
      asm("ld.global.nc.f32 %0, [%1];" : "=f"(quad[0]) : "l"(from));
      return quad[0];
    }
    asm("ld.global.nc.v4.f32 {%0, %1, %2, %3}, [%4];"
        : "=f"(quad[0]), "=f"(quad[1]), "=f"(quad[2]), "=f"(quad[3])
        : "l"(from));
#endif
    return quad[x & 3];
  }
};

template <class Rule>
__global__ void __launch_bounds__(stencil_threads, Rule::blocks)
    stencil_kernel(Tiling tiling, const __grid_constant__ Targets<Rule::outputs> targets,
                   const __grid_constant__ Rule rule, int* alarm) {
  const Extent extent = targets.at[0].extent;
  const Point corner = tiling.corner(blockIdx.x);
  QuadReader quads{as_ints(corner.z, corner.y + threadIdx.x / stencil_lanes,
                           corner.x + Index{4} * (threadIdx.x % stencil_lanes)),
                   as_ints(extent.z, extent.y, extent.x)};
  auto& [z, y, x] = quads.origin;
  if (y >= quads.sides.y || x >= quads.sides.x) return;
  const auto end = static_cast<int>(smaller(corner.z + tiling.tile.z, extent.z));
  float zero = 0;  // or NaN, once a result was not finite
  const bool has_quads = x + 4 <= quads.sides.x && has_small_planes(extent);
#pragma unroll 1
  for (; z + Rule::batch <= end && has_quads; z += Rule::batch) {
#pragma unroll
    for (int plane = 0; plane < Rule::batch; ++plane) {
      Values<float, Rule::outputs> results[4];
#pragma unroll
      for (int j = 0; j < 4; ++j) results[j] = rule(Site<QuadReader>{quads, plane, 0, j});
#pragma unroll
      for (int i = 0; i < Rule::outputs; ++i) {
        *reinterpret_cast<float4*>(&targets.at[i][{z + plane, y, x}]) = {
            results[0].at[i], results[1].at[i], results[2].at[i], results[3].at[i]};
#pragma unroll
        for (const auto& result : results) zero = fmaf(result.at[i], 0, zero);
      }
    }
  }
  // The planes that fill no batch or are too large, and the end of a row that fills no quad.
  const int columns = smaller(4, quads.sides.x - x);
#pragma unroll 1
  for (int left = (end - z) * columns; left-- > 0;) {
    const VoxelReader<> voxels{{z + left / columns, y, x + left % columns}, quads.sides};
    const auto result = rule(Site<VoxelReader<>>{voxels});
#pragma unroll
    for (int i = 0; i < Rule::outputs; ++i) {
      targets.at[i][{voxels.origin.z, y, voxels.origin.x}] = result.at[i];
      zero = fmaf(result.at[i], 0, zero);
    }
  }
  if (zero != 0) *alarm = 1;
}

}  // namespace voxmill::internal::backend::cuda
