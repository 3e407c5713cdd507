#pragma once

#include <functional>

#include "base/size.hpp"

namespace voxmill::internal::base {

// Calls body(begin, end) on all cores, over disjoint ranges that cover [0, count). Ranges of
// `grain` items or fewer are not split. An exception from the body is rethrown here.
void parallel_for(Index count, Index grain, const std::function<void(Index, Index)>& body);

// A grain that makes a task worth its scheduling, when one item costs `voxels_per_item`.
constexpr Index grain_for(Index voxels_per_item) {
  return divide_up(Index{1} << 15, voxels_per_item > 0 ? voxels_per_item : 1);
}

int thread_count();

}  // namespace voxmill::internal::base
