#include "base/parallel.hpp"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

namespace voxmill::internal::base {

void parallel_for(Index count, Index grain, const std::function<void(Index, Index)>& body) {
  if (count <= 0) return;
  if (count <= grain) {
    body(0, count);
    return;
  }
  using Range = tbb::blocked_range<Index>;
  tbb::parallel_for(Range(0, count, static_cast<std::size_t>(grain)),
                    [&](const Range& range) { body(range.begin(), range.end()); });
}

int thread_count() { return tbb::this_task_arena::max_concurrency(); }

}  // namespace voxmill::internal::base
