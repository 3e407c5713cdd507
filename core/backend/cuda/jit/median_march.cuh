#pragma once

#include "backend/cuda/async_copy.cuh"
#include "kernels/marching.hpp"
#include "kernels/selection.hpp"

// Medians whose sides are template arguments. A thread loads each slab of its window once.

namespace voxmill::internal::backend::jit {

// One thread's stretch of a column. Offsets within a slab must fit in 32 bits.
template <int Rows, int Columns, bool ZerosOutside>
class Column {
 public:
  using Slab = Values<float, Rows * Columns>;

  explicit __device__ __forceinline__ Column(const March& march) : march_(march) {
    const Extent& extent = march.source.extent;
    const auto across = static_cast<unsigned>(divide_up(extent.x, blockDim.x));
    const auto down = static_cast<unsigned>(divide_up(extent.y, blockDim.y));
    const unsigned block = march.first_block + blockIdx.x;
    const int x = static_cast<int>(block % across * blockDim.x + threadIdx.x);
    const int y = static_cast<int>(block / across % down * blockDim.y + threadIdx.y);
    first_ = static_cast<int>(block / across / down) * march.steps;
    count = x < extent.x && y < extent.y ? smaller(march.steps, static_cast<int>(extent.z) - first_)
                                         : 0;
    own_ = y * march.source.row_stride;
    target_ = &march.target[{first_, y, x}];
#pragma unroll
    for (int i = 0; i < Rows; ++i) {
      const int row = source(1, y + i - Rows / 2);
      is_zero_row_[i] = ZerosOutside && row == outside;
      rows_[i] = static_cast<int>((row - y) * march.source.row_stride);
    }
#pragma unroll
    for (int i = 0; i < Columns; ++i) columns_[i] = source(2, x + i - Columns / 2);
  }
  Column(const Column&) = delete;
  Column& operator=(const Column&) = delete;
  __device__ __forceinline__ ~Column() {
    if (zero_ != 0) *march_.alarm = 1;
  }

  __device__ __forceinline__ Slab load(int step) {
    const ConstField& field = march_.source;
    const int z = source(0, first_ + step);
    const float* data = field.data + z * field.plane_stride + own_;
    // Hiding where the pointer came from leaves one multiply-add for each address.
    asm("" : "+l"(data));
    // A thread has too few loads in flight to keep the memory busy.
    if (constexpr int ahead = 4; step >= 0 && step + ahead < count)
      asm volatile("prefetch.global.L2 [%0];"
                   :
                   : "l"(data + ahead * field.plane_stride + columns_[Columns / 2]));
    Slab slab;
#pragma unroll
    for (int i = 0; i < Rows * Columns; ++i) {
      const int column = columns_[i % Columns];
      const bool is_zero =
          ZerosOutside && (z == outside || is_zero_row_[i / Columns] || column == outside);
      slab.at[i] = is_zero ? 0 : __ldg(data + (rows_[i / Columns] + column));
    }
    zero_ = fmaf(slab.at[Rows / 2 * Columns + Columns / 2], 0, zero_);
    return slab;
  }

  __device__ __forceinline__ void store(int step, float value) {
    target_[step * march_.target.plane_stride] = value;
  }

  int count;

 private:
  __device__ __forceinline__ int source(int axis, int position) const {
    return cuda::quick_source(position, march_.source.extent[axis], march_.boundary);
  }

  const March& march_;
  int first_;
  Index own_;
  float* target_;
  int rows_[Rows];
  bool is_zero_row_[Rows];
  int columns_[Columns];
  // Or NaN, once a value was not finite.
  float zero_ = 0;
};

template <int Depth, class Stretch>
__device__ __forceinline__ void march_median(Stretch& column) {
  if constexpr (Depth == 1) {
    constexpr int rank = sizeof(typename Stretch::Slab) / sizeof(float) / 2;
#pragma unroll 1
    for (int step = 0; step < column.count; ++step)
      column.store(step, sorted(column.load(step)).at[rank]);
  } else {
    march_medians<Depth / 2>(
        column.count, [&](int step) { return column.load(step); },
        [&](int step, float value) { column.store(step, value); });
  }
}

}  // namespace voxmill::internal::backend::jit
