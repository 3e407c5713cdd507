#pragma once

#include <algorithm>
#include <vector>

#include "backend/cpu/cpu_texture.hpp"
#include "backend/cpu/simd.hpp"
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

template <class Target, class Rule>
void generate(const Target& target, const Rule& rule) {
  const Extent extent = extent_of(target);
  for_each_row(extent, [target, rule, width = extent.x](Index z, Index y) {
    VOXMILL_INDEPENDENT
    for (Index x = 0; x < width; ++x) target.store({z, y, x}, rule(Point{z, y, x}));
  });
}

template <class Rule>
typename Rule::Result reduce(Extent extent, const Rule& rule) {
  using Result = typename Rule::Result;
  // Fixed chunks, merged in order, give the same result on any number of threads.
  const Index rows_per_chunk = grain_for(extent.x);
  std::vector<Result> parts(static_cast<std::size_t>(divide_up(extent.rows(), rows_per_chunk)));
  parallel_for(std::ssize(parts), 1, [&](Index begin, Index end) {
    for (Index chunk = begin; chunk < end; ++chunk) {
      Result part{};
      const Index last_row = std::min((chunk + 1) * rows_per_chunk, extent.rows());
      for (Index row = chunk * rows_per_chunk; row < last_row; ++row) {
        const Index z = row / extent.y;
        const Index y = row % extent.y;
        for (Index x = 0; x < extent.x; ++x) Rule::add(rule(Point{z, y, x}), part);
      }
      parts[chunk] = part;
    }
  });
  Result total{};
  for (const Result& part : parts) total.merge(part);
  return total;
}

template <class Rule>
void stencil(ConstField source, Field target, const Rule& rule) {
  for_each_row(source.extent, [source, target, rule](Index z, Index y) {
    const Extent extent = source.extent;
    const float* row = source.row(z, y);
    const float* front = source.row(std::max<Index>(z - 1, 0), y);
    const float* back = source.row(std::min(z + 1, extent.z - 1), y);
    const float* above = source.row(z, std::max<Index>(y - 1, 0));
    const float* below = source.row(z, std::min(y + 1, extent.y - 1));
    float* out = target.row(z, y);
    VOXMILL_INDEPENDENT
    for (Index x = 1; x < extent.x - 1; ++x) {
      out[x] = rule(
          Neighbourhood{row[x], {front[x], above[x], row[x - 1]}, {back[x], below[x], row[x + 1]}});
    }
    for (const Index x : {Index{0}, extent.x - 1})
      out[x] = rule(Neighbourhood::around(source, {z, y, x}));
  });
}

template <class Rule>
void sample(const TextureOf<Rule>& texture, const SampleTargetOf<Rule>& target, const Rule& rule) {
  const auto sampler = static_cast<const CpuTexture<typename Rule::Texel>&>(texture).sampler();
  generate(target, [sampler, rule](Point p) { return rule(sampler, p); });
}

}  // namespace voxmill::internal::backend::cpu
