#pragma once

#include "backend/cuda/async_copy.cuh"
#include "kernels/marching.hpp"

namespace voxmill::internal::backend::cuda {

// The planes of a block's tile with their halo, on their way to shared memory ahead of their use.
// Cells that no result inside the volume needs may hold zero in place of their value.
template <PlaneMarch plan>
class PlaneQueue {
 public:
  static constexpr int width = plan.loaded_width();
  static constexpr int size = width * plan.loaded_height();

  // The corner is the tile's own, and the count includes the planes of the halo.
  __device__ __forceinline__ PlaneQueue(const ConstField& source, Boundary boundary, float* cells,
                                        PerAxis<int> corner, int count)
      : source_(source),
        boundary_(boundary),
        cells_(cells),
        z_(corner.z + plan.first(0)),
        end_(z_ + count) {
    const auto thread = static_cast<int>(threadIdx.x);
    const auto length = static_cast<int>(source.extent.x);
    const int left = corner.x - plan.margin();
    const auto start_of = [&](int row) {
      const int y = quick_source(corner.y + plan.first(1) + row, source.extent.y, boundary);
      return y == outside || row >= plan.loaded_height() ? -1
                                                         : y * static_cast<int>(source.row_stride);
    };
#pragma unroll
    for (int i = 0; i < rounds; ++i) {
      const int x = left + cell(i) % width;
      const int start = start_of(cell(i) / width);
      quads_[i] = start >= 0 && x >= 0 && x + 4 <= length ? start + x : -1;
    }
    const int before = corner.x == 0 ? -plan.first(2) : 0;
    const int whole = length / 4 * 4;
    const int end = smaller(length + plan.first(2) + plan.side(2) - 1, left + width);
    edge_row_ = start_of(thread / edge_sharers);
    edge_count_ = edge_row_ < 0 ? 0 : before + larger(end - whole, 0);
    if (thread < most_edge_columns) {
      const int x = thread < before ? thread - before : whole + thread - before;
      edge_columns()[thread] = {x - left, quick_source(x, length, boundary)};
    }
    for (int i = 4 * thread; i < PlaneMarch::queued_planes * size; i += 4 * plan.threads)
      *reinterpret_cast<float4*>(cells + i) = {};
    __syncthreads();
#pragma unroll 1
    for (int plane = 0; plane + 1 < PlaneMarch::queued_planes; ++plane) request();
  }

  // The next one. All threads must be done with the one before.
  __device__ __forceinline__ const float* take() {
    wait_for_copies<PlaneMarch::queued_planes - 2>();
    __syncthreads();
    request();
    return cells_ + slot_;
  }

 private:
  static constexpr int rounds = (size / 4 + plan.threads - 1) / plan.threads;
  static constexpr int most_edge_columns = plan.side(2) + 2;
  // The threads to each row.
  static constexpr int edge_sharers = 4;
  static_assert(edge_sharers * plan.loaded_height() <= plan.threads);

  static __device__ __forceinline__ int cell(int round) {
    return 4 * (round * plan.threads + static_cast<int>(threadIdx.x));
  }
  // For each column that lies in no whole quad of the volume: its place in the tile, and its
  // source.
  static __device__ __forceinline__ int2* edge_columns() {
    __shared__ int2 columns[most_edge_columns];
    return columns;
  }

  __device__ __forceinline__ void request() {
    if (z_ < end_) {
      const int z = quick_source(z_++, source_.extent.z, boundary_);
      const float* from = source_.data + larger(z, 0) * source_.plane_stride;
      // Or else the compiler would work this out again for each copy.
      asm("" : "+l"(from));
      float* to = cells_ + slot_;
#pragma unroll
      for (int i = 0; i < rounds; ++i) {
        if (quads_[i] >= 0)
          start_copy<4>(to + cell(i), from + static_cast<unsigned>(quads_[i]), z != outside);
      }
#pragma unroll 1
      for (auto i = static_cast<int>(threadIdx.x % edge_sharers); i < edge_count_;
           i += edge_sharers) {
        const int2 column = edge_columns()[i];
        start_copy<1>(to + (threadIdx.x / edge_sharers * width + column.x),
                      from + static_cast<unsigned>(edge_row_ + larger(column.y, 0)),
                      z != outside && column.y != outside);
      }
    }
    end_batch_of_copies();
    slot_ = slot_ + size < PlaneMarch::queued_planes * size ? slot_ + size : 0;
  }

  const ConstField& source_;
  Boundary boundary_;
  float* cells_;
  int z_;
  int end_;
  int slot_ = 0;
  // Where in a plane this thread's quads lie, and the row whose edge columns it shares; or -1.
  int quads_[rounds];
  int edge_row_;
  int edge_count_;
};

template <int Count, int Width>
__device__ __forceinline__ void read_floats(float* values, const float* from) {
  struct alignas(4 * Width) Run {
    float at[Width];
  };
#pragma unroll
  for (int i = 0; i < Count; i += Width) {
    const Run run = *reinterpret_cast<const Run*>(from + i);
#pragma unroll
    for (int j = 0; j < Width; ++j) values[i + j] = run.at[j];
  }
}

}  // namespace voxmill::internal::backend::cuda
