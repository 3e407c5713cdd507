#include "backend/cuda/loops.cuh"
#include "kernels/window.hpp"
#include "ops/filters/median_of_27.hpp"

VOXMILL_GPU_GENERATE(Extend);
VOXMILL_GPU_GENERATE(Windowed<WindowMedian>);
VOXMILL_GPU_GENERATE(Windowed<WindowSum>);

namespace voxmill::internal::backend::cuda {
namespace {

constexpr int planes_per_thread = 32;

// source_index for positions at most one voxel beyond an edge, without its divisions.
struct AxisEnds {
  Index length;
  Index before;
  Index after;

  __device__ Index source(Index position) const {
    if (position < 0) return before;
    return position < length ? position : after;
  }
};

// Each thread marches along z through one column.
template <bool ZerosOutside>
__global__ void __launch_bounds__(tile_threads)
    median_kernel(Tiling tiling, ConstField source, Field target, PerAxis<AxisEnds> ends,
                  int* alarm) {
  Point start = tiling.corner(blockIdx.x);
  start.y += threadIdx.x / tile_width;
  start.x += threadIdx.x % tile_width;
  if (start.y >= source.extent.y || start.x >= source.extent.x) return;

  int offsets[9];
#pragma unroll
  for (int i = 0; i < 9; ++i) {
    const Index y = ends.y.source(start.y + i / 3 - 1);
    const Index x = ends.x.source(start.x + i % 3 - 1);
    const bool is_zero = ZerosOutside && (y == outside || x == outside);
    offsets[i] = static_cast<int>(is_zero ? outside : y * source.row_stride + x);
  }
  float zero = 0;  // or NaN, once this column has held NaN or infinity
  const auto load = [&](int plane) {
    const Index z = ends.z.source(start.z + plane);
    const float* data = source.data + z * source.plane_stride;
    // Hiding where the pointer came from leaves one multiply-add for each address.
    asm("" : "+l"(data));
    Values<float, 9> values;
#pragma unroll
    for (int i = 0; i < 9; ++i) {
      const bool is_zero = ZerosOutside && (z == outside || offsets[i] == outside);
      values.at[i] = is_zero ? 0 : __ldg(data + offsets[i]);
    }
    zero += values.at[4] * 0;
    return values;
  };
  float* column = &target[start];
  march_medians(static_cast<int>(smaller<Index>(planes_per_thread, source.extent.z - start.z)),
                load, [&](int plane, float value) { column[plane * target.plane_stride] = value; });
  if (zero != 0) *alarm = 1;
}

}  // namespace

void median_of_27(Device& device, ConstField source, Field target, Boundary boundary) {
  PerAxis<AxisEnds> ends;
  for (int axis = 0; axis < 3; ++axis) {
    const Index length = source.extent[axis];
    ends[axis] = {length, source_index(-1, length, boundary),
                  source_index(length, length, boundary)};
  }
  const Tiling tiling(source.extent, {planes_per_thread, tile_height, tile_width});
  const auto kernel = boundary == Boundary::zero ? median_kernel<true> : median_kernel<false>;
  const CudaDevice& gpu = CudaDevice::from(device);
  kernel<<<tiling.blocks, tile_threads, 0, gpu.stream()>>>(tiling, source, target, ends,
                                                           &gpu.alarm());
  check(cudaGetLastError(), "starting the median");
}

}  // namespace voxmill::internal::backend::cuda
