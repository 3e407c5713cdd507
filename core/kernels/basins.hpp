#pragma once

#include "kernels/components.hpp"

// The watershed of a landscape's peaks. Every voxel above 0 climbs to one, and then each basin that
// does not stand by itself joins its neighbour across its highest pass, until none is left.

namespace voxmill::internal::kernels {

struct Basins {
  static constexpr Bits nowhere = ~0U;
  static constexpr WideBits settled = ~0ULL;

  ConstField heights;
  // May be empty. With them, the basins that stand are those that hold a seed.
  ConstField seeds;
  // Both have an entry for each voxel.
  Forest forest;
  // A peak's highest pass: its height, and the peak beyond.
  WideBits* passes;

  VOXMILL_SHARED Bits number(Point p) const {
    return static_cast<Bits>((p.z * heights.extent.y + p.y) * heights.extent.x + p.x);
  }
  VOXMILL_SHARED Point place(Bits number) const {
    const auto width = static_cast<Bits>(heights.extent.x);
    const auto height = static_cast<Bits>(heights.extent.y);
    return {number / width / height, number / width % height, number % width};
  }
  VOXMILL_SHARED bool is_seed(Point p) const { return seeds.data != nullptr && seeds[p] != 0; }

  template <class Visit>
  VOXMILL_SHARED void around(Point p, const Visit& visit) const {
    const Extent sides = heights.extent;
    for (auto z = larger<Index>(p.z - 1, 0); z < smaller(p.z + 2, sides.z); ++z) {
      for (auto y = larger<Index>(p.y - 1, 0); y < smaller(p.y + 2, sides.y); ++y) {
        for (auto x = larger<Index>(p.x - 1, 0); x < smaller(p.x + 2, sides.x); ++x)
          visit(Point{z, y, x});
      }
    }
  }
};

struct Climb {
  Basins basins;
  // One over the length of a step, by whether it goes along z, y and x.
  float inverse_steps[2][2][2];

  VOXMILL_SHARED void operator()(Point p) const {
    const float own = basins.heights[p];
    const bool is_seed = own > 0 && basins.is_seed(p);
    Bits next = own > 0 ? basins.number(p) : Basins::nowhere;
    float steepest = 0;
    if (own > 0 && !is_seed) {
      basins.around(p, [&](Point q) {
        const float slope =
            (basins.heights[q] - own) *
            inverse_steps[q.z != p.z ? 1 : 0][q.y != p.y ? 1 : 0][q.x != p.x ? 1 : 0];
        if (slope > steepest) next = basins.number(q);
        steepest = larger(steepest, slope);
      });
    }
    basins.forest.parents[basins.number(p)] = next;
    basins.passes[basins.number(p)] = is_seed ? Basins::settled : 0;
  }
};

// Makes each voxel's parent its peak.
struct ReachPeaks {
  Forest forest;

  VOXMILL_SHARED void operator()(Index voxel) const {
    Bits peak = atomic_load(forest.parents[voxel]);
    if (peak == Basins::nowhere) return;
    for (Bits next = 0; (next = atomic_load(forest.parents[peak])) != peak;) peak = next;
    atomic_store(forest.parents[voxel], peak);
  }
};

struct FindPasses {
  Basins basins;

  VOXMILL_SHARED void operator()(Point p) const {
    const Bits peak = basins.forest.parents[basins.number(p)];
    if (peak == Basins::nowhere || atomic_load(basins.passes[peak]) == Basins::settled) return;
    WideBits highest = 0;
    basins.around(p, [&](Point q) {
      const Bits other = basins.forest.parents[basins.number(q)];
      if (other == peak || other == Basins::nowhere) return;
      const WideBits height = sort_key(smaller(basins.heights[p], basins.heights[q]));
      highest = larger(highest, height << 32U | other);
    });
    atomic_raise(basins.passes[peak], highest);
  }
};

// Without seeds, a basin stands if its peak is more than `depth` above its highest pass.
struct MergeBasins {
  Basins basins;
  float depth;
  Bits* has_merged;

  VOXMILL_SHARED void operator()(Index voxel) const {
    const auto peak = static_cast<Bits>(voxel);
    WideBits& pass = basins.passes[voxel];
    if (pass == 0 && atomic_load(basins.forest.parents[voxel]) == peak) pass = Basins::settled;
    if (pass == 0 || pass == Basins::settled) return;
    const float rise =
        basins.heights[basins.place(peak)] - of_sort_key(static_cast<Bits>(pass >> 32U));
    if (basins.seeds.data == nullptr && rise > depth) {
      pass = Basins::settled;
      return;
    }
    basins.forest.join(peak, static_cast<Bits>(pass), [&](Bits a, Bits b) {
      const auto rank = [&](Point p) { return basins.is_seed(p) ? INFINITY : basins.heights[p]; };
      const float first = rank(basins.place(a));
      const float second = rank(basins.place(b));
      return first > second || (first == second && a < b);
    });
    pass = 0;
    atomic_store(*has_merged, 1U);
  }
};

struct MarkPeaks {
  Forest forest;
  Bits* marks;

  VOXMILL_SHARED void operator()(Index voxel) const {
    marks[voxel] = forest.parents[voxel] == voxel ? 1 : 0;
  }
};

// Each voxel gets its peak's seed, or else the number of its peak.
struct PaintBasins {
  Basins basins;
  const Bits* peaks_before;

  VOXMILL_SHARED float operator()(Point p) const {
    const Bits peak = basins.forest.parents[basins.number(p)];
    if (peak == Basins::nowhere) return 0;
    return basins.seeds.data != nullptr ? basins.seeds[basins.place(peak)]
                                        : static_cast<float>(peaks_before[peak] + 1);
  }
};

}  // namespace voxmill::internal::kernels
