#pragma once

#include <algorithm>

#include "backend/cuda/async_copy.cuh"
#include "backend/cuda/tiling.cuh"
#include "kernels/boundary.hpp"
#include "kernels/field.hpp"

// A 1D filter along x and another along y, in one pass over memory. A warp marches down a strip of
// a plane. It filters each row in shared memory, and keeps the unfinished sums along y in
// registers.

namespace voxmill::internal::backend::cuda {

inline constexpr int sweep_width = 128;
inline constexpr int most_sweep_taps = 33;

// out[i] is the sum of weights[k] * in[i + first + k]. Zeros fill up the kernel's own length.
struct SweepTaps {
  Index first = 0;
  int begin = 0;  // the weights that are the filter's own
  int end = 0;
  float weights[most_sweep_taps]{};
};

struct Sweep {
  ConstField source;
  Field target;  // a whole buffer, since the last quad of a row may reach into its padding
  Boundary boundary;
  SweepTaps along_x;
  SweepTaps along_y;
  int* alarm;
};

__device__ __forceinline__ Index sweep_source(const Sweep& sweep, int axis, Index position) {
  return quick_source(static_cast<int>(position), sweep.source.extent[axis], sweep.boundary);
}

// A filling zero times NaN or infinity spoils a voxel beyond the filter's reach. This uses none.
inline __device__ __noinline__ float exact_sum(const Sweep& sweep, Point p) {
  float sum = 0;
#pragma unroll 1
  for (int j = sweep.along_y.begin; j < sweep.along_y.end && !isnan(sum); ++j) {
    const Index y = sweep_source(sweep, 1, p.y + sweep.along_y.first + j);
    if (y == outside) continue;
    float row = 0;
#pragma unroll 1
    for (int i = sweep.along_x.begin; i < sweep.along_x.end && !isnan(row); ++i) {
      const Index x = sweep_source(sweep, 2, p.x + sweep.along_x.first + i);
      if (x != outside) row += sweep.along_x.weights[i] * sweep.source[{p.z, y, x}];
    }
    sum += sweep.along_y.weights[j] * row;
  }
  return sum;
}

// The rows of a strip, on their way from memory several ahead of their use.
template <int XTaps>
class RowQueue {
 public:
  static constexpr int depth = 8;
  static constexpr int loads = static_cast<int>(divide_up(sweep_width + XTaps - 1, 32));
  using Storage = float[depth][loads * 32];

  __device__ RowQueue(const Sweep& sweep, Point first, Storage& rows)
      : sweep_(sweep),
        plane_(sweep.source.row(first.z, 0)),
        next_(static_cast<int>(first.y)),
        rows_(rows) {
#pragma unroll
    for (int i = 0; i < loads; ++i) {
      const int column = i * 32 + static_cast<int>(threadIdx.x);
      columns_[i] = static_cast<int>(
          column < sweep_width + XTaps - 1 ? sweep_source(sweep, 2, first.x + column) : outside);
    }
#pragma unroll 1
    for (int row = 0; row < depth; ++row) clear(row);
#pragma unroll 1
    for (int row = 0; row < depth - 1; ++row) request(row);
  }
  RowQueue(const RowQueue&) = delete;
  RowQueue& operator=(const RowQueue&) = delete;
  __device__ ~RowQueue() { wait_for_copies<0>(); }

  // This thread's part of a row. Rows are taken in order.
  __device__ void take(int row, float (&values)[XTaps + 3]) {
    wait_for_copies<depth - 2>();
    __syncwarp();
    request(row + depth - 1);
    const float4* quads = reinterpret_cast<const float4*>(rows_[row & (depth - 1)]) + threadIdx.x;
#pragma unroll
    for (int i = 0; i < (XTaps + 3) / 4; ++i) reinterpret_cast<float4*>(values)[i] = quads[i];
  }

 private:
  __device__ float* cell(int row, int load) {
    return &rows_[row & (depth - 1)][load * 32 + threadIdx.x];
  }

  __device__ void clear(int row) {
#pragma unroll
    for (int i = 0; i < loads; ++i) *cell(row, i) = 0;
  }

  __device__ void request(int row) {
    int y = next_++;
    if (static_cast<unsigned>(y) >= static_cast<unsigned>(sweep_.source.extent.y))
      y = static_cast<int>(sweep_source(sweep_, 1, y));
    if (y == outside) {
      clear(row);
    } else {
      const float* from = plane_ + y * sweep_.source.row_stride;
      asm("" : "+l"(from));  // or the compiler works out the row's address again for each load
#pragma unroll
      for (int i = 0; i < loads; ++i) {
        if (columns_[i] >= 0) start_copy<1>(cell(row, i), from + columns_[i]);
      }
    }
    end_batch_of_copies();
  }

  const Sweep& sweep_;
  const float* plane_;
  int next_;
  Storage& rows_;
  int columns_[loads];
};

template <int XTaps, int YTaps>
__global__ void __launch_bounds__(32, std::min(16, 2048 / (5 * YTaps + 40)))
    sweep_kernel(Tiling tiling, const __grid_constant__ Sweep sweep) {
  __shared__ alignas(16) typename RowQueue<XTaps>::Storage storage;
  const Point corner = tiling.corner(blockIdx.x);
  const int warm_up = YTaps - 1 - sweep.along_y.begin;
  const int count =
      warm_up + static_cast<int>(smaller(tiling.tile.y, sweep.target.extent.y - corner.y));
  RowQueue<XTaps> queue(sweep,
                        {corner.z, corner.y + sweep.along_y.first + sweep.along_y.begin,
                         corner.x + sweep.along_x.first},
                        storage);
  const Index x = corner.x + Index{4} * threadIdx.x;
  const int first_stored = x < sweep.target.extent.x ? warm_up : count;
  float* out = &sweep.target[{corner.z, corner.y, x}];
  float sums[YTaps][4]{};
#pragma unroll 1
  for (int row = 0; row < count; ++row) {
    alignas(16) float values[XTaps + 3];
    queue.take(row, values);
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      float value = 0;
#pragma unroll
      for (int k = 0; k < XTaps; ++k) value += sweep.along_x.weights[k] * values[j + k];
#pragma unroll
      for (int k = YTaps - 1; k > 0; --k)
        sums[k][j] = sums[k - 1][j] + sweep.along_y.weights[k] * value;
      sums[0][j] = sweep.along_y.weights[0] * value;
    }
    if (row < first_stored) continue;
    float (&done)[4] = sums[YTaps - 1];
    if (!is_finite(done[0] + done[1] + done[2] + done[3])) {
      *sweep.alarm = 1;
#pragma unroll
      for (int j = 0; j < 4; ++j)
        done[j] = exact_sum(sweep, {corner.z, corner.y + row - warm_up, x + j});
    }
    *reinterpret_cast<float4*>(out) = {done[0], done[1], done[2], done[3]};
    out += sweep.target.row_stride;
  }
}

}  // namespace voxmill::internal::backend::cuda
