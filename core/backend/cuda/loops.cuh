#pragma once

#include <algorithm>
#include <bit>

#include "backend/cuda/cuda_device.hpp"
#include "backend/cuda/launch.hpp"
#include "backend/cuda/stencil_kernel.cuh"
#include "backend/cuda/tiling.cuh"

// Each of these compiles one loop of backend/loops.hpp for one rule. Use them at global scope.
#define VOXMILL_GPU_LOOP(loop, ...)            \
  namespace voxmill::internal::backend::cuda { \
  template loop __VA_ARGS__;                   \
  }                                            \
  static_assert(true)
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define VOXMILL_GPU_GENERATE(...) \
  VOXMILL_GPU_LOOP(void generate, (Device&, const TargetOf<__VA_ARGS__>&, const __VA_ARGS__&))
#define VOXMILL_GPU_REDUCE(Rule) \
  VOXMILL_GPU_LOOP(Rule::Result reduce<Rule>, (Device&, Extent, const Rule&))
#define VOXMILL_GPU_FOR_EACH(...) \
  VOXMILL_GPU_LOOP(void for_each, (Device&, Index, const __VA_ARGS__&))
#define VOXMILL_GPU_COUNT_BINS(Rule) \
  VOXMILL_GPU_LOOP(std::vector<Index> count_bins, (Device&, Extent, const Rule&, int, Index*))
#define VOXMILL_GPU_STENCIL(Rule) \
  VOXMILL_GPU_LOOP(void stencil<Rule>, (Device&, const Targets<Rule::outputs>&, const Rule&))
#define VOXMILL_GPU_SAMPLE(Rule) VOXMILL_GPU_GENERATE(Sampled<Rule>)
// NOLINTEND(bugprone-macro-parentheses)

namespace voxmill::internal::backend::cuda {

inline constexpr int tile_width = 64;
inline constexpr int tile_height = 4;
inline constexpr int tile_threads = tile_width * tile_height;

// Calls consume(p, rule(p)) for this thread's voxels of one tile.
template <class Rule, class Consume>
__device__ __forceinline__ void visit_tile(Point corner, Extent extent, const Rule& rule,
                                           const Consume& consume) {
  constexpr int batch = batch_of<Rule>();
  const Index y = corner.y + threadIdx.x / tile_width;
  const Index x = corner.x + threadIdx.x % tile_width;
  if (y >= extent.y || x >= extent.x) return;
  if (batch == 1 || corner.z + batch <= extent.z) {
    decltype(rule(Point{})) values[batch];
#pragma unroll
    for (int i = 0; i < batch; ++i) values[i] = rule(Point{corner.z + i, y, x});
#pragma unroll
    for (int i = 0; i < batch; ++i) consume(Point{corner.z + i, y, x}, values[i]);
  } else {
#pragma unroll 1
    for (Index z = corner.z; z < extent.z; ++z) consume(Point{z, y, x}, rule(Point{z, y, x}));
  }
}

// About how many instructions a voxel takes. Only a rule for which that can be many need say.
template <class Rule>
double work_of(const Rule& rule) {
  if constexpr (requires { rule.work(); }) {
    return rule.work();
  } else {
    return 100;
  }
}

template <class Rule>
Tiling tiling_for(Extent extent) {
  return {extent, {batch_of<Rule>(), tile_height, tile_width}};
}

template <class Rule, class Value>
__device__ __forceinline__ void watch([[maybe_unused]] const Value& value,
                                      [[maybe_unused]] int* alarm) {
  if constexpr (requires { Rule::raises_alarm && is_finite(value); }) {
    if (!is_finite(value)) *alarm = 1;
  }
}

template <class Target, class Rule>
__global__ void __launch_bounds__(tile_threads)
    generate_kernel(Tiling tiling, Target target, const __grid_constant__ Rule rule,
                    [[maybe_unused]] int* alarm) {
  visit_tile(tiling.corner(blockIdx.x), extent_of(target), rule, [&](Point p, const auto& value) {
    target.store(p, value);
    watch<Rule>(value, alarm);
  });
}

// Goes through memory in its own order, which is what keeps up with a plain copy.
template <class Rule>
__global__ void __launch_bounds__(tile_threads)
    quads_kernel(Tiling tiling, int lanes_log2, Field target, const __grid_constant__ Rule rule,
                 int* alarm) {
  const Point corner = tiling.corner(blockIdx.x);
  const Point p{corner.z, corner.y + (threadIdx.x >> lanes_log2),
                4 * (corner.x / 4 + (threadIdx.x & ((1 << lanes_log2) - 1)))};
  if (p.y >= target.extent.y || p.x >= target.extent.x) return;
  if (p.x + 4 <= target.extent.x) {
    float values[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) values[i] = rule(Point{p.z, p.y, p.x + i});
    *reinterpret_cast<float4*>(&target[p]) = {values[0], values[1], values[2], values[3]};
    watch<Rule>(values[0] * 0 + values[1] * 0 + values[2] * 0 + values[3] * 0, alarm);
    return;
  }
#pragma unroll 1
  for (Point last = p; last.x < target.extent.x; ++last.x)
    watch<Rule>(target[last] = rule(last), alarm);
}

template <class Rule>
void generate(Device& device, const TargetOf<Rule>& target, const Rule& rule) {
  CudaDevice& gpu = CudaDevice::from(device);
  if constexpr (requires { Rule::in_quads; }) {
    const auto quads =
        static_cast<unsigned>(smaller<Index>(divide_up(target.extent.x, 4), tile_threads));
    const int lanes_log2 = std::bit_width(quads - 1);
    const Tiling tiling(target.extent, {1, tile_threads >> lanes_log2, 4 << lanes_log2});
    quads_kernel<<<tiling.blocks, tile_threads, 0, gpu.stream()>>>(tiling, lanes_log2, target, rule,
                                                                   &gpu.alarm());
  } else {
    const Tiling tiling = tiling_for<Rule>(extent_of(target));
    const double work = work_of(rule) * tiling.blocks * batch_of<Rule>() * tile_threads;
    gpu.launch_in_parts(tiling.blocks, work, [&](unsigned first, unsigned count) {
      generate_kernel<<<count, tile_threads, 0, gpu.stream()>>>(tiling.from(first), target, rule,
                                                                &gpu.alarm());
    });
  }
  check(cudaGetLastError(), "starting a kernel");
}

template <class Rule, class Result>
__global__ void __launch_bounds__(tile_threads)
    reduce_kernel(Tiling tiling, Extent extent, const __grid_constant__ Rule rule,
                  Result* partial_results, [[maybe_unused]] int* alarm) {
  __shared__ alignas(Result) unsigned char storage[tile_threads * sizeof(Result)];
  auto* shared = reinterpret_cast<Result*>(storage);
  Result result{};
  for (unsigned tile = blockIdx.x; tile < tiling.blocks; tile += gridDim.x) {
    visit_tile(tiling.corner(tile), extent, rule, [&](Point, const auto& value) {
      Rule::add(value, result);
      watch<Rule>(value, alarm);
    });
  }
  shared[threadIdx.x] = result;
  for (unsigned half = tile_threads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) shared[threadIdx.x].merge(shared[threadIdx.x + half]);
  }
  if (threadIdx.x == 0) partial_results[blockIdx.x] = shared[0];
}

template <class Rule>
typename Rule::Result reduce(Device& device, Extent extent, const Rule& rule) {
  using Result = typename Rule::Result;
  CudaDevice& gpu = CudaDevice::from(device);
  const Tiling tiling = tiling_for<Rule>(extent);
  const auto blocks =
      static_cast<unsigned>(std::min<Index>({tiling.blocks, Index{8} * gpu.multiprocessors(),
                                             CudaDevice::partial_results_size / bytes_of<Result>}));
  auto* parts = static_cast<Result*>(gpu.partial_results());
  reduce_kernel<<<blocks, tile_threads, 0, gpu.stream()>>>(tiling, extent, rule, parts,
                                                           &gpu.alarm());
  check(cudaGetLastError(), "starting a reduction");
  gpu.synchronize();
  Result total{};
  for (unsigned block = 0; block < blocks; ++block) total.merge(parts[block]);
  return total;
}

template <class Rule>
__global__ void __launch_bounds__(tile_threads)
    for_each_kernel(Index first, Index count, const __grid_constant__ Rule rule) {
  const Index i = first + Index{blockIdx.x} * tile_threads + threadIdx.x;
  if (i < count) rule(i);
}

template <class Rule>
void for_each(Device& device, Index count, const Rule& rule) {
  CudaDevice& gpu = CudaDevice::from(device);
  const double work = work_of(rule) * static_cast<double>(count * voxels_of(rule));
  gpu.launch_in_parts(divide_up(count, tile_threads), work, [&](unsigned first, unsigned blocks) {
    for_each_kernel<<<blocks, tile_threads, 0, gpu.stream()>>>(Index{first} * tile_threads, count,
                                                               rule);
  });
  check(cudaGetLastError(), "starting a kernel");
}

// The first `near` bins are counted in shared memory.
template <class Rule>
__global__ void __launch_bounds__(tile_threads)
    count_bins_kernel(Tiling tiling, Extent extent, const __grid_constant__ Rule rule, int near,
                      unsigned long long* totals) {
  extern __shared__ unsigned near_counts[];
  const auto first = static_cast<int>(threadIdx.x);
  for (int bin = first; bin < near; bin += tile_threads) near_counts[bin] = 0;
  __syncthreads();
  for (unsigned tile = blockIdx.x; tile < tiling.blocks; tile += gridDim.x) {
    visit_tile(tiling.corner(tile), extent, rule, [&](Point, int bin) {
      if (bin >= near) {
        atomicAdd(totals + bin, 1ULL);
      } else if (bin >= 0) {
        atomicAdd(near_counts + bin, 1U);
      }
    });
  }
  __syncthreads();
  for (int bin = first; bin < near; bin += tile_threads) {
    if (near_counts[bin] > 0) atomicAdd(totals + bin, 0ULL + near_counts[bin]);
  }
}

template <class Rule>
std::vector<Index> count_bins(Device& device, Extent extent, const Rule& rule, int bins,
                              Index* scratch) {
  CudaDevice& gpu = CudaDevice::from(device);
  const Tiling tiling = tiling_for<Rule>(extent);
  const int near = std::min(bins, 12288);
  const Bytes size = bytes_of<Index> * bins;
  check(cudaMemsetAsync(scratch, 0, size.as_size_t(), gpu.stream()), "clearing a histogram");
  const auto blocks = std::min(tiling.blocks, 4U * gpu.multiprocessors());
  count_bins_kernel<<<blocks, tile_threads, near * sizeof(unsigned), gpu.stream()>>>(
      tiling, extent, rule, near, reinterpret_cast<unsigned long long*>(scratch));
  check(cudaGetLastError(), "starting a histogram");
  std::vector<Index> counts(bins);
  gpu.transfer(scratch, counts.data(), size);
  return counts;
}

template <class Rule>
void stencil(Device& device, const Targets<Rule::outputs>& targets, const Rule& rule) {
  const Tiling tiling(targets.at[0].extent, stencil_tile);
  const CudaDevice& gpu = CudaDevice::from(device);
  stencil_kernel<<<tiling.blocks, stencil_threads, 0, gpu.stream()>>>(tiling, targets, rule,
                                                                      &gpu.alarm());
  check(cudaGetLastError(), "starting a stencil");
}

}  // namespace voxmill::internal::backend::cuda
