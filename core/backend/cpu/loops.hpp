#pragma once

#include <algorithm>
#include <mutex>
#include <vector>

#include "backend/cpu/simd.hpp"
#include "backend/device.hpp"
#include "backend/rule.hpp"
#include "base/parallel.hpp"
#include "kernels/stencil.hpp"

namespace voxmill::internal::backend::cpu {

// Calls body(z, y) for every row, on all cores.
template <class Body>
void for_each_row(Extent extent, const Body& body) {
  parallel_for(extent.rows(), grain_for(extent.x), [&](Index begin, Index end) {
    run_vectorised([&] {
      // A local copy is known not to alias what the body writes.
      const Body local = body;
      for (Index row = begin; row < end; ++row) local(row / extent.y, row % extent.y);
    });
  });
}

// Raises the alarm for NaN or infinity in a row, which costs little while that is in the cache.
inline void watch(Device& device, const float* row, Index length) {
  int flawed = 0;
  for (Index x = 0; x < length; ++x) flawed |= is_finite(row[x]) ? 0 : 1;
  device.raise_alarm_if(flawed != 0);
}

template <bool Watches, class Target, class Rule>
void generate(Device& device, const Target& target, const Rule& rule) {
  const Extent extent = extent_of(target);
  for_each_row(extent, [&device, target, rule, width = extent.x](Index z, Index y) {
    int flawed = 0;
    VOXMILL_INDEPENDENT
    for (Index x = 0; x < width; ++x) {
      const auto value = rule(Point{z, y, x});
      target.store({z, y, x}, value);
      if constexpr (Watches && requires { is_finite(value); }) flawed |= is_finite(value) ? 0 : 1;
    }
    device.raise_alarm_if(flawed != 0);
  });
}

template <class Rule>
typename Rule::Result reduce(Device& device, Extent extent, const Rule& rule) {
  using Result = typename Rule::Result;
  // Fixed chunks, merged in order, give the same result on any number of threads.
  const Index rows_per_chunk = grain_for(extent.x);
  std::vector<Result> parts(static_cast<std::size_t>(divide_up(extent.rows(), rows_per_chunk)));
  parallel_for(std::ssize(parts), 1, [&](Index begin, Index end) {
    int flawed = 0;
    run_vectorised([&] {
      const Rule local = rule;
      constexpr Index batch = 64;
      decltype(rule(Point{})) values[batch];
      for (Index chunk = begin; chunk < end; ++chunk) {
        Result part{};
        const Index last_row = std::min((chunk + 1) * rows_per_chunk, extent.rows());
        for (Index row = chunk * rows_per_chunk; row < last_row; ++row) {
          const Index z = row / extent.y;
          const Index y = row % extent.y;
          // The values are worked out apart from adding them up, which cannot be vectorised.
          for (Index start = 0; start < extent.x; start += batch) {
            const Index count = std::min(batch, extent.x - start);
            VOXMILL_INDEPENDENT
            for (Index i = 0; i < count; ++i) {
              values[i] = local(Point{z, y, start + i});
              if constexpr (raises_alarm<Rule>) flawed |= is_finite(values[i]) ? 0 : 1;
            }
            for (Index i = 0; i < count; ++i) Rule::add(values[i], part);
          }
        }
        parts[chunk] = part;
      }
    });
    device.raise_alarm_if(flawed != 0);
  });
  Result total{};
  for (const Result& part : parts) total.merge(part);
  return total;
}

template <class Rule>
void for_each(Index count, const Rule& rule) {
  parallel_for(count, grain_for(voxels_of(rule)), [&](Index begin, Index end) {
    run_vectorised([&] {
      const Rule local = rule;
      for (Index i = begin; i < end; ++i) local(i);
    });
  });
}

template <class Rule>
std::vector<Index> count_bins(Extent extent, const Rule& rule, int bins) {
  std::vector<Index> totals(bins);
  std::mutex adding;
  const Index grain = std::max(grain_for(extent.x), divide_up(Index{16} * bins, extent.x));
  parallel_for(extent.rows(), grain, [&](Index begin, Index end) {
    std::vector<Index> own(bins + 1);
    run_vectorised([&, counts = own.data() + 1] {
      const Rule local = rule;
      constexpr Index batch = 64;
      int found[batch];
      for (Index row = begin; row < end; ++row) {
        const Point p{row / extent.y, row % extent.y, 0};
        for (Index start = 0; start < extent.x; start += batch) {
          const Index count = std::min(batch, extent.x - start);
          VOXMILL_INDEPENDENT
          for (Index i = 0; i < count; ++i) found[i] = local(Point{p.z, p.y, start + i});
          for (Index i = 0; i < count; ++i) ++counts[found[i]];
        }
      }
    });
    const std::scoped_lock lock(adding);
    for (int bin = 0; bin < bins; ++bin) totals[bin] += own[bin + 1];
  });
  return totals;
}

// The ends of a row are set apart so that the rest can be vectorised.
template <class Rule>
void stencil(Device& device, const Targets<Rule::outputs>& targets, const Rule& rule) {
  const Extent extent = targets.at[0].extent;
  for_each_row(extent, [&device, targets, rule, sides = as_ints(extent.z, extent.y, extent.x)](
                           Index z, Index y) {
    const auto visit = [&]<bool Inner>(int x) {
      const VoxelReader<Inner> reader{as_ints(z, y, x), sides};
      const auto result = rule(Site<VoxelReader<Inner>>{reader});
      VOXMILL_UNROLLED
      for (int i = 0; i < Rule::outputs; ++i) targets.at[i].row(z, y)[x] = result.at[i];
    };
    const int inner_end = std::max(sides.x - stencil_reach, stencil_reach);
    VOXMILL_INDEPENDENT
    for (int x = stencil_reach; x < inner_end; ++x) visit.template operator()<true>(x);
    for (int x = 0; x < sides.x; x = x + 1 == stencil_reach ? inner_end : x + 1)
      visit.template operator()<false>(x);
    for (const Field& target : targets.at) watch(device, target.row(z, y), sides.x);
  });
}

}  // namespace voxmill::internal::backend::cpu
