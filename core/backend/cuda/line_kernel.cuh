#pragma once

#include <bit>

#include "backend/cuda/async_copy.cuh"
#include "backend/cuda/tiling.cuh"
#include "kernels/butterflies.hpp"
#include "kernels/marching.hpp"

// A filter of any length along x or y. A block holds a stretch of 32 lines in shared memory, and a
// thread has 16 neighbouring results on each of two lines, so that it uses every load many times.
namespace voxmill::internal::backend::cuda {

inline constexpr int line_threads = 128;
inline constexpr int line_stretch = 128;
inline constexpr int lines_per_block = 32;

// What becomes of the value that the target holds.
enum class Joining { replace, add, hypotenuse };

struct LinePass {
  ConstField source;
  Field target;  // the last quad of a row of either may reach into its padding
  Boundary boundary;
  Joining joining;  // along y only
  int first;
  int count;
  const float* weights;
  int* alarm;
};

class LineResults {
 public:
  static constexpr int count = 16;

  __device__ explicit LineResults(float start) {
#pragma unroll
    for (float2& result : at) result = {start, start};
  }

  // Takes in `taps` more, in runs of a power of two.
  template <Gathering Kind, int Pitch, int Run = is_extreme(Kind) ? 16 : 32>
  __device__ __forceinline__ void add(const float* cells, const float* weights, int taps) {
#pragma unroll 1
    for (; taps >= Run; taps -= Run, cells += Index{Run} * Pitch, weights += Run) {
      float2 values[count + Run - 1];
#pragma unroll
      for (int i = 0; i < count + Run - 1; ++i)
        values[i] = *reinterpret_cast<const float2*>(cells + Index{i} * Pitch);
      if constexpr (is_extreme(Kind)) {
        add_extremes<Kind, Run>(values);
      } else {
        add_products<Run>(values, weights);
      }
    }
    if constexpr (Run > 1) add<Kind, Pitch, Run / 2>(cells, weights, taps);
  }

  float2 at[count];

 private:
  template <int Run>
  __device__ __forceinline__ void add_products(const float2* values, const float* weights) {
    struct alignas(sizeof(float) * (Run < 4 ? Run : 4)) Weights {
      float at[Run];
    };
    const Weights run = *reinterpret_cast<const Weights*>(weights);
#pragma unroll
    for (int value = 0; value < count + Run - 1; ++value) {
#pragma unroll
      for (int i = 0; i < count; ++i) {
        const int k = value - i;
        if (k < 0 || k >= Run) continue;
        at[i] = {fmaf(run.at[k], values[i + k].x, at[i].x),
                 fmaf(run.at[k], values[i + k].y, at[i].y)};
      }
    }
  }

  // Each round doubles the number of taps that a value stands for.
  template <Gathering Kind, int Run>
  __device__ __forceinline__ void add_extremes(float2* values) {
    const auto pick = [](float2 a, float2 b) {
      return Kind == Gathering::minimum ? float2{fminf(a.x, b.x), fminf(a.y, b.y)}
                                        : float2{fmaxf(a.x, b.x), fmaxf(a.y, b.y)};
    };
    unrolled<std::countr_zero(unsigned{Run})>([&](auto round) {
      constexpr int span = 1 << decltype(round)::value;
#pragma unroll
      for (int i = 0; i < count + Run - 2 * span; ++i)
        values[i] = pick(values[i], values[i + span]);
    });
#pragma unroll
    for (int i = 0; i < count; ++i) at[i] = pick(at[i], values[i]);
  }
};

// cells[position][line], for at least `count` positions from the corner's on.
template <bool AlongX, int Pitch>
__device__ __forceinline__ void load_lines(const LinePass& pass, Point corner, int count,
                                           float* cells) {
  const ConstField& source = pass.source;
  const auto thread = static_cast<int>(threadIdx.x);
  if constexpr (AlongX) {
    const auto lines =
        static_cast<int>(smaller<Index>(lines_per_block, source.extent.y - corner.y));
#pragma unroll 1
    for (int i = thread; i < count; i += line_threads) {
      const int x = quick_source(static_cast<int>(corner.x) + i, source.extent.x, pass.boundary);
      const float* from = source.row(corner.z, corner.y) + larger(x, 0);
      float* to = cells + static_cast<Index>(i * Pitch);
      if (lines == lines_per_block) {
#pragma unroll
        for (int line = 0; line < lines_per_block; ++line, from += source.row_stride)
          start_copy<1>(to + line, from, x != outside);
        continue;
      }
#pragma unroll 1
      for (int line = 0; line < lines_per_block; ++line)
        start_copy<1>(to + line, from + line % lines * source.row_stride, x != outside);
    }
  } else {
    // Each lane finds one row, and then eight lanes share the loading of each.
    const int lane = thread % 32;
    const int quad = lane % 8 * 4;
    const int line = corner.x + quad < source.extent.x ? quad : -1;
    const float* from = source.row(corner.z, 0) + corner.x + larger(line, 0);
#pragma unroll 1
    for (int first = thread - lane; first < count; first += line_threads) {
      const int own =
          quick_source(static_cast<int>(corner.y) + first + lane, source.extent.y, pass.boundary);
      float* to = &cells[first * Pitch + lane * 4];
#pragma unroll
      for (int i = 0; i < 32; i += 4) {
        const int y = __shfl_sync(~0U, own, i + lane / 8);
        start_copy<4>(to + Index{i} * Pitch,
                      from + static_cast<unsigned>(larger(y, 0)) * source.row_stride,
                      (y | line) >= 0);
      }
    }
  }
  end_batch_of_copies();
}

// Through shared memory, so that neighbouring threads store neighbouring voxels.
template <int Pitch, class Watch>
__device__ __forceinline__ void store_along_x(const LinePass& pass, const LineResults& results,
                                              Point corner, const float* cells, float* own,
                                              const Watch& watch) {
  __syncthreads();
#pragma unroll
  for (int i = 0; i < LineResults::count; ++i)
    *reinterpret_cast<float2*>(own + Index{i} * Pitch) = results.at[i];
  __syncthreads();
  const auto x = static_cast<int>(threadIdx.x);
  if (corner.x + x >= pass.source.extent.x) return;
  const auto lines =
      static_cast<int>(smaller<Index>(lines_per_block, pass.source.extent.y - corner.y));
  float* out = &pass.target[corner] + x;
#pragma unroll 8
  for (int i = 0; i < lines; ++i, out += pass.target.row_stride) {
    *out = cells[x * Pitch + i];
    watch(float2{cells[x * Pitch + i], 0});
  }
}

template <bool MayJoin, class Watch>
__device__ __forceinline__ void store_along_y(const LinePass& pass, LineResults& results,
                                              Point first, int count, const Watch& watch) {
  auto* const out = reinterpret_cast<float2*>(&pass.target[first]);
  const Index step = pass.target.row_stride / 2;
  if (MayJoin && pass.joining != Joining::replace) {
    const auto joined = [&](float before, float value) {
      return pass.joining == Joining::add ? before + value : hypotf(before, value);
    };
    float2 before[LineResults::count]{};
#pragma unroll
    for (int i = 0; i < LineResults::count; ++i) {
      if (i < count) before[i] = out[i * step];
    }
#pragma unroll
    for (int i = 0; i < LineResults::count; ++i)
      results.at[i] = {joined(before[i].x, results.at[i].x), joined(before[i].y, results.at[i].y)};
  }
#pragma unroll
  for (int i = 0; i < LineResults::count; ++i) {
    if (i >= count) break;
    out[i * step] = results.at[i];
    watch(results.at[i]);
  }
}

template <bool AlongX, Gathering Kind>
__global__ void __launch_bounds__(line_threads, is_extreme(Kind) ? 4 : 5)
    line_kernel(Tiling tiling, const __grid_constant__ LinePass pass) {
  constexpr int taps_at_once = 128;
  constexpr int pitch = lines_per_block + (AlongX ? 2 : 0);
  __shared__ alignas(16) float cells[(line_stretch + taps_at_once) * pitch];
  __shared__ alignas(16) float weights[taps_at_once];
  const Point corner = tiling.corner(blockIdx.x);
  const Extent extent = pass.source.extent;
  const int line = static_cast<int>(threadIdx.x % 16 * 2);
  const int position = static_cast<int>(threadIdx.x / 16) * LineResults::count;
  const auto left = static_cast<int>(
      smaller<Index>(AlongX ? extent.x - corner.x : extent.y - corner.y, line_stretch));
  float* const own = cells + position * pitch + line;

  constexpr float far = Kind == Gathering::minimum ? INFINITY : -INFINITY;
  LineResults results(is_extreme(Kind) ? far : 0);
  float2 zero{};  // or NaN, once a value was not finite
  const auto watch = [&](float2 value) {
    zero = {fmaf(value.x, 0, zero.x), fmaf(value.y, 0, zero.y)};
  };
  for (int done = 0; done < pass.count; done += taps_at_once) {
    const int taps = smaller(pass.count - done, taps_at_once);
    Point start = corner;
    (AlongX ? start.x : start.y) += pass.first + done;
    if (done > 0) __syncthreads();
    load_lines<AlongX, pitch>(
        pass, start, static_cast<int>(round_up(left, LineResults::count)) + taps - 1, cells);
    if (!is_extreme(Kind) && static_cast<int>(threadIdx.x) < taps)
      weights[threadIdx.x] = pass.weights[done + threadIdx.x];
    wait_for_copies<0>();
    __syncthreads();
    if (position >= left) continue;
    results.add<Kind, pitch>(own, weights, taps);
    if (const int centre = -pass.first - done; is_extreme(Kind) && centre >= 0 && centre < taps) {
#pragma unroll
      for (int i = 0; i < LineResults::count; ++i)
        watch(*reinterpret_cast<const float2*>(own + static_cast<Index>((centre + i) * pitch)));
    }
  }

  if constexpr (AlongX) {
    store_along_x<pitch>(pass, results, corner, cells, own, watch);
  } else if (corner.x + line < extent.x) {
    store_along_y<!is_extreme(Kind)>(pass, results, corner + Point{0, position, line},
                                     left - position, watch);
    if (corner.x + line + 1 == extent.x) zero.y = 0;
  } else {
    return;
  }
  if (zero.x + zero.y != 0) *pass.alarm = 1;
}

}  // namespace voxmill::internal::backend::cuda
