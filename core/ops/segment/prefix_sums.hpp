#pragma once

#include "backend/list.hpp"
#include "backend/loops.hpp"
#include "kernels/components.hpp"

namespace voxmill::internal::ops {

class PrefixSums {
 public:
  PrefixSums(Device& device, Index most) : device_(&device), totals_(device, size_for(most)) {}
  static Bytes memory_for(Index most) { return List<WideBits>::memory_for(size_for(most)); }

  // Replaces each value with the sum of those before it, and gives the sum of all.
  Index apply(Bits* values, Index count) const {
    // Level by level, the totals of groups. The last has one.
    std::vector<std::pair<WideBits*, Index>> levels{{totals_.data(), groups_in(count)}};
    for_each(*device_, groups_in(count), SumGroups<Bits>{values, count, totals_.data()});
    while (levels.back().second > 1) {
      const auto [below, size] = levels.back();
      for_each(*device_, groups_in(size), SumGroups<WideBits>{below, size, below + size});
      levels.emplace_back(below + size, groups_in(size));
    }
    WideBits total = 0;
    const WideBits none = 0;
    device_->transfer(levels.back().first, &total, bytes_of<WideBits>);
    device_->transfer(&none, levels.back().first, bytes_of<WideBits>);
    for (std::size_t level = levels.size() - 1; level-- > 0;) {
      const auto [own, size] = levels[level];
      for_each(*device_, groups_in(size), SpreadGroups<WideBits>{own, size, own + size});
    }
    for_each(*device_, groups_in(count), SpreadGroups<Bits>{values, count, totals_.data()});
    return static_cast<Index>(total);
  }

 private:
  static Index groups_in(Index count) { return divide_up(count, summed_together); }
  static Index size_for(Index most) { return most / (summed_together - 1) + 32; }

  Device* device_;
  List<WideBits> totals_;
};

// Throws if float32 could not tell so many apart.
inline void require_countable(Index objects, std::string_view way_out) {
  constexpr Index most = Index{1} << 24;
  if (objects > most)
    throw Error("there are {} objects, and at most {} can be numbered. {}", objects, most, way_out);
}

}  // namespace voxmill::internal::ops
