#include "ops/filters/cpu_median.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <ranges>

#include "backend/marching_filter.hpp"
#include "ops/filters/windows.hpp"

namespace voxmill::internal::ops {
namespace {

using Run = SortingNetwork::Run;

// The window of voxel i is the slabs from i on. It sorts what all windows share, and then takes
// each half of the stretch with the further slabs that this half shares.
class MedianNetwork {
 public:
  SortingNetwork network;
  Run medians;

  MedianNetwork(Index stretch, Index depth, Index slab) : depth_(depth), slab_(slab) {
    network.inputs((stretch + depth - 1) * slab);
    select(0, stretch, {{}, 0, 0, depth * slab / 2});
  }

 private:
  // Those values of the slabs [begin, end) that may still be the median, and its rank among these
  // and the rest of the window.
  struct Shared {
    Run candidates;
    Index begin;
    Index end;
    Index rank;
  };

  // NOLINTBEGIN(misc-no-recursion): each level halves a range
  Run sorted(Index begin, Index end) {
    Run& run = sorted_[{begin, end}];
    if (!run.empty() || begin == end) return run;
    if (end - begin == 1) {
      Run values(static_cast<std::size_t>(slab_));
      std::iota(values.begin(), values.end(), begin * slab_);
      return run = network.sorted(values);
    }
    const Run low = sorted(begin, std::midpoint(begin, end));
    return run = network.merged(low, sorted(std::midpoint(begin, end), end));
  }

  void select(Index first, Index count, Shared shared) {
    const Index begin = first + count - 1;
    const Index end = first + depth_;
    if (begin < end) {
      if (shared.candidates.empty()) shared.begin = shared.end = begin;
      Run all = network.merged(shared.candidates, sorted(begin, shared.begin));
      all = network.merged(all, sorted(shared.end, end));
      const Index too_low = std::max<Index>(shared.rank - (count - 1) * slab_, 0);
      shared = {{all.begin() + too_low, all.begin() + std::min(shared.rank + 1, std::ssize(all))},
                begin,
                end,
                shared.rank - too_low};
    }
    if (count == 1) {
      medians.push_back(shared.candidates.at(0));
      return;
    }
    select(first, count / 2, shared);
    select(first + count / 2, count - count / 2, shared);
  }
  // NOLINTEND(misc-no-recursion)

  Index depth_;
  Index slab_;
  std::map<std::pair<Index, Index>, Run> sorted_;
};

// In the order in which the network takes them.
template <class Vector, class Slot>
void load_windows(ConstField extended, Point corner, Extent sides, Slot* next) {
  for (Index row = 0; row < sides.y; ++row) {
    for (Index z = 0; z < sides.z; ++z) {
      const float* values = &extended[corner + Point{z, row, 0}];
      for (const float* last = values + sides.x; values < last; ++values)
        next++->lanes = lanes_at<Vector>(values);
    }
  }
}

}  // namespace

CpuMedian::CpuMedian(Extent extent, Extent window)
    : is_turned_(window.z > window.y),
      window_(is_turned_ ? Extent(window.y, window.z, window.x) : window),
      stretch_(std::min(is_turned_ ? extent.z : extent.y,
                        std::max<Index>(8, 2 * static_cast<Index>(std::bit_floor(
                                                   static_cast<std::size_t>(window_.y)))))) {
  const MedianNetwork planned(stretch_, window_.y, window_.z * window_.x);
  // Backwards, to drop what leads to no median and to count the uses of each value.
  std::vector<int> uses(static_cast<std::size_t>(planned.network.value_count()));
  for (const int median : planned.medians) ++uses[median];
  for (const auto& comparison : std::views::reverse(planned.network.comparisons())) {
    if (uses[comparison.lesser] + uses[comparison.greater] == 0) continue;
    comparisons_.push_back(comparison);
    ++uses[comparison.a];
    ++uses[comparison.b];
  }
  std::ranges::reverse(comparisons_);

  slots_ = static_cast<int>((stretch_ + window_.y - 1) * window_.z * window_.x);
  std::vector<int> slot_of(uses.size());
  std::iota(slot_of.begin(), slot_of.begin() + slots_, 0);
  std::vector<int> vacant;
  for (auto& [a, b, lesser, greater] : comparisons_) {
    for (int* read : {&a, &b}) {
      if (--uses[*read] == 0) vacant.push_back(slot_of[*read]);
      *read = slot_of[*read];
    }
    for (const int value : {greater, lesser}) {
      if (vacant.empty()) vacant.push_back(slots_++);
      slot_of[value] = vacant.back();
      vacant.pop_back();
    }
    for (int* written : {&lesser, &greater}) {
      if (uses[*written] == 0) vacant.push_back(slot_of[*written]);
      *written = slot_of[*written];
    }
  }
  for (const int median : planned.medians) medians_.push_back(slot_of[median]);
}

template <int Width>
void CpuMedian::apply_in_lanes(ConstField extended, Field target) const {
  using Vector = typename cpu::Simd<Width>::Vector;
  struct alignas(sizeof(float) * Width) Slot {
    Vector lanes;
  };
  const Extent extent = target.extent;
  const Index stretches = divide_up(extent.y, stretch_);
  const Index work = extent.x * std::ssize(comparisons_) / Width + 1;
  parallel_for(extent.z * stretches, grain_for(work), [&](Index begin, Index end) {
    std::vector<Slot> storage(static_cast<std::size_t>(slots_));
    cpu::Simd<Width>::run([&, slots = storage.data()] {
      for (Index task = begin; task < end; ++task) {
        // The last stretch overlaps the one before it.
        const Index own = task % stretches * stretch_;
        const Index y = std::min(own, extent.y - stretch_);
        for (Point p{task / stretches, y, 0}; p.x < extent.x; p.x += Width) {
          load_windows<Vector>(extended, p, {window_.z, stretch_ + window_.y - 1, window_.x},
                               slots);
          for (const auto [a, b, low, high] : comparisons_) {
            const Vector one = slots[a].lanes;
            const Vector other = slots[b].lanes;
            slots[low].lanes = lesser(one, other);
            slots[high].lanes = greater(one, other);
          }
          for (Index i = own - y; i < stretch_; ++i)
            Windows::store(target, p + Point{0, i, 0}, slots[medians_[i]].lanes);
        }
      }
    });
  });
}

void CpuMedian::apply(ConstField extended, Field target) const {
  auto in_lanes = &CpuMedian::apply_in_lanes<4>;
  if (cpu::simd_width() == 8) in_lanes = &CpuMedian::apply_in_lanes<8>;
  if (cpu::simd_width() == 16) in_lanes = &CpuMedian::apply_in_lanes<16>;
  (this->*in_lanes)(is_turned_ ? turned(extended) : extended, is_turned_ ? turned(target) : target);
}

}  // namespace voxmill::internal::ops
