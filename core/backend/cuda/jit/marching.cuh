#pragma once

#include "kernels/marching.hpp"
#include "kernels/selection.hpp"

// Window filters whose sides are template arguments. A thread loads each slab of its window once.

namespace voxmill::internal::backend::jit {

// Out of line, since it is needed only at the edges.
inline __device__ __noinline__ int beyond_edge(int position, int length, Boundary boundary) {
  return static_cast<int>(source_index(position, length, boundary));
}

// One thread's stretch of a column. Offsets within a slab must fit in 32 bits.
template <int Rows, int Columns, bool ZerosOutside>
class Column {
 public:
  using Slab = Values<float, Rows * Columns>;

  explicit __device__ __forceinline__ Column(const March& march) : march_(march) {
    const Extent& extent = march.source.extent;
    const auto across = static_cast<unsigned>(divide_up(extent.x, blockDim.x));
    const auto down = static_cast<unsigned>(divide_up(extent.y, blockDim.y));
    const int x = static_cast<int>(blockIdx.x % across * blockDim.x + threadIdx.x);
    const int y = static_cast<int>(blockIdx.x / across % down * blockDim.y + threadIdx.y);
    first_ = static_cast<int>(blockIdx.x / across / down) * march.steps;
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
    zero_ = fmaf(value, 0, zero_);
  }

  int count;

 private:
  __device__ __forceinline__ int source(int axis, int position) const {
    const auto length = static_cast<unsigned>(march_.source.extent[axis]);
    return static_cast<unsigned>(position) < length
               ? position
               : beyond_edge(position, length, march_.boundary);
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

// Entry k of `partial` covers the first k + 1 slabs of a window, and `add` takes it one further.
template <int Depth, class Stretch, class Add>
__device__ __forceinline__ void accumulate(Stretch& column, float start, const Add& add) {
  float partial[Depth]{};
#pragma unroll 1
  for (int step = 1 - Depth; step < column.count; ++step) {
    const auto slab = column.load(step + (Depth - 1) / 2);
#pragma unroll
    for (int k = Depth - 1; k >= 0; --k) partial[k] = add(k > 0 ? partial[k - 1] : start, k, slab);
    if (step >= 0) column.store(step, partial[Depth - 1]);
  }
}

template <int Depth, bool Greatest, class Stretch>
__device__ __forceinline__ void march_extreme(Stretch& column) {
  const auto pick = [](float a, float b) { return Greatest ? greater(a, b) : lesser(a, b); };
  accumulate<Depth>(column, 0, [&](float so_far, int k, const auto& slab) {
    float extreme = slab.at[0];
#pragma unroll
    for (const float value : slab.at) extreme = pick(extreme, value);
    return k > 0 ? pick(so_far, extreme) : extreme;
  });
}

// `used` has a 1 for each weight that is not zero.
template <int Depth, class Stretch>
__device__ __forceinline__ void march_sum(Stretch& column, const March& march, const char* used) {
  accumulate<Depth>(column, 0, [&](float sum, int k, const auto& slab) {
    constexpr int count = sizeof slab / sizeof(float);
#pragma unroll
    for (int i = 0; i < count; ++i) {
      if (used[k * count + i] == '1') sum = fmaf(march.weights[k * count + i], slab.at[i], sum);
    }
    return sum;
  });
}

template <int Depth, class Stretch>
__device__ __forceinline__ void march_median(Stretch& column) {
  if constexpr (Depth == 1) {
    accumulate<1>(column, 0, [](float, int, const auto& slab) {
      return sorted(slab).at[sizeof slab / sizeof(float) / 2];
    });
  } else {
    march_medians<Depth / 2>(
        column.count, [&](int step) { return column.load(step); },
        [&](int step, float value) { column.store(step, value); });
  }
}

}  // namespace voxmill::internal::backend::jit
