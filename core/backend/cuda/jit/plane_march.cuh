#pragma once

#include "backend/cuda/plane_queue.cuh"
#include "kernels/butterflies.hpp"

// A filter in one pass over memory. A block marches a tile along z. It filters each plane in shared
// memory, and keeps the unfinished results along z in registers.
namespace voxmill::internal::backend::jit {

using cuda::PlaneQueue, cuda::read_floats;

// For a dense filter, `used` has a 1 for each weight that is not zero.
template <PlaneMarch plan>
__device__ __forceinline__ void march_planes(const March& march, const char* used) {
  using enum Gathering;
  constexpr int width = plan.tile_width();
  constexpr int height = plan.loaded_height();
  constexpr int depth = plan.side(0);
  constexpr int rows = plan.rows;
  constexpr int columns = plan.columns;
  constexpr int sets = plan.kind == length ? plan.term_count : 1;
  constexpr int loaded_width = plan.loaded_width();
  constexpr int skipped = plan.margin() + plan.first(2);
  __shared__ alignas(16) float cells[plan.shared_floats()];
  float* const filtered = cells + plan.queued_planes * PlaneQueue<plan>::size;

  const Extent& extent = march.source.extent;
  const auto across = static_cast<unsigned>(divide_up(extent.x, width));
  const auto down = static_cast<unsigned>(divide_up(extent.y, plan.tile_height()));
  const unsigned block = march.first_block + blockIdx.x;
  const PerAxis<int> corner{static_cast<int>(block / across / down) * march.steps,
                            static_cast<int>(block / across % down) * plan.tile_height(),
                            static_cast<int>(block % across) * width};
  const int count = smaller(march.steps, static_cast<int>(extent.z) - corner.z) + depth - 1;
  constexpr PerAxis<int> halo{plan.first(0), plan.first(1), -plan.margin()};
  PlaneQueue<plan> queue(march.source, march.boundary, cells, corner, count);
  const int x = threadIdx.x % (width / columns) * columns;
  const int y = threadIdx.x / (width / columns) * rows;
  const int own_rows = corner.x + x < extent.x ? static_cast<int>(extent.y) - corner.y - y : 0;
  float* out = &march.target[{corner.z, corner.y + y, corner.x + x}];

  // An extreme has one line along each axis, and starts from that line's first tap.
  const auto add = [&](float so_far, int weight, float value) {
    if (is_extreme(plan.kind) && weight % widest_plane_march == 0) return value;
    if constexpr (plan.kind == minimum) return fminf(so_far, value);
    if constexpr (plan.kind == maximum) return fmaxf(so_far, value);
    return fmaf(march.weights[weight], value, so_far);
  };
  // Entry k covers the first k + 1 planes of a window.
  float partial[sets][depth][rows][columns]{};
  float zero = 0;  // or NaN, once a value was not finite
  const auto for_own = [&](const auto& body) {
#pragma unroll
    for (int i = 0; i < rows * columns; ++i) body(i / columns, i % columns);
  };
  const auto shifted = [&](int set, int k, int r, int c) {
    return k > 0 ? partial[set][k - 1][r][c] : 0;
  };

#pragma unroll 1
  for (int step = 0; step < count; ++step) {
    const float* plane = queue.take();
    if constexpr (plan.kind == dense) {
      constexpr int tall = plan.side(1);
      constexpr int wide = plan.side(2);
#pragma unroll
      for (int k = depth - 1; k >= 0; --k)
        for_own([&](int r, int c) { partial[0][k][r][c] = shifted(0, k, r, c); });
#pragma unroll
      for (int row = 0; row < rows + tall - 1; ++row) {
        constexpr int span = (skipped + wide + 6) / 4 * 4;
        float values[span];
        read_floats<span, 4>(values, plane + (y + row) * loaded_width + x);
#pragma unroll
        for (int tap = 0; tap < depth * wide; ++tap) {
          for_own([&](int r, int c) {
            const int weight = (tap / wide * tall + row - r) * wide + tap % wide;
            float& total = partial[0][tap / wide][r][c];
            if (row >= r && row - r < tall && used[weight] == '1')
              total = add(total, weight, values[skipped + tap % wide + c]);
          });
        }
        if (row + halo.y >= 0 && row + halo.y < rows) {
#pragma unroll
          for (int c = 0; c < columns; ++c) zero = fmaf(values[c - halo.x], 0, zero);
        }
      }
    } else {
#pragma unroll
      for (int round = 0; round * plan.threads < height * width / 4; ++round) {
        const int cell = 4 * (round * plan.threads + threadIdx.x);
        if (cell >= height * width) break;
        constexpr int span = (skipped + plan.side(2) + 6) / 4 * 4;
        float values[span];
        read_floats<span, 4>(values, plane + cell / width * loaded_width + cell % width);
        unrolled<plan.line_count(2)>([&](auto line) {
          constexpr PlaneMarch::Taps taps = plan.lines[2][line];
          float sums[4];
#pragma unroll
          for (int j = 0; j < 4; ++j) {
            sums[j] = 0;
#pragma unroll
            for (int k = 0; k < taps.count; ++k) {
              sums[j] =
                  add(sums[j], plan.weights_of(2, line) + k, values[j + k + taps.first - halo.x]);
            }
            if constexpr (is_extreme(plan.kind)) zero = fmaf(values[j - halo.x], 0, zero);
          }
          *reinterpret_cast<float4*>(filtered + line * height * width + cell) = {sums[0], sums[1],
                                                                                 sums[2], sums[3]};
        });
      }
      __syncthreads();
      // Terms that will be added and share their line along z share their filtering by it too.
      float flat[3][rows][columns]{};
      unrolled<plan.term_count>([&](auto term) {
        constexpr int line = plan.terms[term][1];
        constexpr PlaneMarch::Taps taps = plan.lines[1][line];
        constexpr int slot = plan.kind == length ? term : plan.terms[term][0];
        constexpr int start = (plan.terms[term][2] * height + taps.first - halo.y) * width;
#pragma unroll
        for (int row = 0; row < rows + taps.count - 1; ++row) {
          float values[columns];
          read_floats<columns, columns>(values, filtered + start + (y + row) * width + x);
          for_own([&](int r, int c) {
            if (row >= r && row - r < taps.count)
              flat[slot][r][c] =
                  add(flat[slot][r][c], plan.weights_of(1, line) + row - r, values[c]);
          });
        }
      });
      unrolled<plan.kind == length ? sets : plan.line_count(0)>([&](auto slot) {
        constexpr int set = plan.kind == length ? slot : 0;
        constexpr int line = plan.kind == length ? plan.terms[slot][0] : slot;
        constexpr PlaneMarch::Taps taps = plan.lines[0][line];
#pragma unroll
        for (int k = depth - 1; k >= 0; --k) {
          const int tap = k + halo.z - taps.first;
          for_own([&](int r, int c) {
            float total = slot == set ? shifted(set, k, r, c) : partial[set][k][r][c];
            if (tap >= 0 && tap < taps.count)
              total = add(total, plan.weights_of(0, line) + tap, flat[slot][r][c]);
            partial[set][k][r][c] = total;
          });
        }
      });
    }
    if (step < depth - 1) continue;
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      struct alignas(4 * columns) Run {
        float at[columns];
      } run;
#pragma unroll
      for (int c = 0; c < columns; ++c) {
        const auto done = [&](int set) { return set < sets ? partial[set][depth - 1][r][c] : 0; };
        run.at[c] = plan.kind == length ? norm3df(done(0), done(1), done(2)) : done(0);
        zero = fmaf(run.at[c], 0, zero);
      }
      if (r < own_rows) *reinterpret_cast<Run*>(out + r * march.target.row_stride) = run;
    }
    out += march.target.plane_stride;
  }
  if (zero != 0) *march.alarm = 1;
}

}  // namespace voxmill::internal::backend::jit
