#pragma once

#include "backend/cuda/tiling.cuh"
#include "kernels/stencil.hpp"

// Each thread owns four neighbours in x and marches along z, keeping three planes in registers.
// Rows are whole multiples of 16 bytes, so the last quad of a row may reach into its padding.

namespace voxmill::internal::backend::cuda {

inline constexpr int stencil_lanes = 32;
inline constexpr int stencil_rows = 8;
inline constexpr int stencil_threads = stencil_lanes * stencil_rows;
// A multiprocessor of Turing holds four such blocks, and later ones run best with five.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
inline constexpr int stencil_blocks = 4;
#else
inline constexpr int stencil_blocks = 5;
#endif
inline constexpr Extent stencil_tile(8, stencil_rows, Index{4} * stencil_lanes);

struct alignas(16) Quad {
  float value[4];
};

template <class Rule>
__global__ void __launch_bounds__(stencil_threads, stencil_blocks)
    stencil_kernel(Tiling tiling, ConstField source, Field target, Rule rule) {
  const Extent extent = source.extent;
  const Point corner = tiling.corner(blockIdx.x);
  const Point start{corner.z, corner.y + threadIdx.x / stencil_lanes,
                    corner.x + Index{4} * (threadIdx.x % stencil_lanes)};
  if (start.y >= extent.y || start.x >= extent.x) return;

  const auto quad = [](const float* at) {
    const float4 loaded = __ldg(reinterpret_cast<const float4*>(at));
    return Quad{{loaded.x, loaded.y, loaded.z, loaded.w}};
  };
  const int last = static_cast<int>(smaller<Index>(extent.x - 1 - start.x, 4));
  const Index up = start.y > 0 ? -source.row_stride : 0;
  const Index down = start.y + 1 < extent.y ? source.row_stride : 0;
  const int left = start.x > 0 ? -1 : 0;
  const float* in = &source[start];
  float* out = &target[start];
  const int planes = static_cast<int>(smaller(tiling.tile.z, extent.z - start.z));
  const int planes_behind = static_cast<int>(smaller(tiling.tile.z, extent.z - 1 - start.z));

  Quad front = quad(in - (start.z > 0 ? source.plane_stride : 0));
  Quad centre = quad(in);
#pragma unroll 2
  for (int i = 0; i < planes; ++i, in += source.plane_stride, out += target.plane_stride) {
    const Quad back = quad(in + (i < planes_behind ? source.plane_stride : 0));
    const Quad above = quad(in + up);
    const Quad below = quad(in + down);
    const float row[6] = {__ldg(in + left), centre.value[0], centre.value[1],
                          centre.value[2],  centre.value[3], __ldg(in + last)};
    Quad result;
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      result.value[j] =
          rule(Neighbourhood{row[j + 1],
                             {front.value[j], above.value[j], row[j]},
                             {back.value[j], below.value[j], j < last ? row[j + 2] : row[j + 1]}});
    }
    *reinterpret_cast<Quad*>(out) = result;
    front = centre;
    centre = back;
  }
}

}  // namespace voxmill::internal::backend::cuda
