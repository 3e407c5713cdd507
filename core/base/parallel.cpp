#include "base/parallel.hpp"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

namespace voxmill::internal::base {

namespace {

// ThreadSanitizer cannot see how TBB hands work over, and would take every loop for a race.
#ifdef __SANITIZE_THREAD__
constexpr bool stays_on_one_thread = true;
#else
constexpr bool stays_on_one_thread = false;
#endif

}  // namespace

void parallel_for(Index count, Index grain, const std::function<void(Index, Index)>& body) {
  if (count <= 0) return;
  if (count <= grain || stays_on_one_thread) {
    body(0, count);
    return;
  }
  using Range = tbb::blocked_range<Index>;
  tbb::parallel_for(Range(0, count, static_cast<std::size_t>(grain)),
                    [&](const Range& range) { body(range.begin(), range.end()); });
}

int thread_count() { return tbb::this_task_arena::max_concurrency(); }

}  // namespace voxmill::internal::base
