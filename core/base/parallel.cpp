#include "base/parallel.hpp"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <pthread.h>
#include <atomic>
#include <chrono>
#include "base/interruption.hpp"
#include "base/thread_limit.hpp"

namespace voxmill::internal::base {

namespace {

using Body = std::function<void(Index, Index)>;

// ThreadSanitizer cannot see how TBB hands work over, and would take every loop for a race.
#ifdef __SANITIZE_THREAD__
bool stays_on_one_thread = true;
#else
bool stays_on_one_thread = false;
#endif

thread_local const Monitor* watched = nullptr;

// Takes ranges in slices, between which it looks for an interruption. Slices grow for as long as
// they are quick, so that a cheap loop is hardly cut at all.
class Slicer {
 public:
  Slicer(const Body& body, Index grain) : body_(body), length_(divide_up(grain, 64)) {}

  void operator()(Index begin, Index end) {
    using Clock = std::chrono::steady_clock;
    const Interruption within(monitor_);
    if (monitor_ == nullptr) body_(std::exchange(begin, end), end);
    while (begin < end) {
      monitor_->throw_if_cancelled();
      const Index length = std::min(length_.load(), end - begin);
      const Clock::time_point start = Clock::now();
      body_(begin, begin + length);
      begin += length;
      if (Clock::now() - start < std::chrono::milliseconds(10))
        length_ = std::max(length_.load(), 8 * length);
    }
  }

 private:
  const Body& body_;
  const Monitor* monitor_ = watched;
  std::atomic<Index> length_;
};

}  // namespace

Interruption::Interruption(const Monitor* monitor) : outer_(std::exchange(watched, monitor)) {}

Interruption::~Interruption() { watched = outer_; }

void throw_if_interrupted() {
  if (watched != nullptr) watched->throw_if_cancelled();
}

void parallel_for(Index count, Index grain, const Body& body) {
  if (count <= 0) return;
  Slicer slicer(body, grain);
  if (count <= grain || stays_on_one_thread) {
    slicer(0, count);
    return;
  }
  // A forked child has none of TBB's threads, and may have the locks that they held.
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { stays_on_one_thread = true; });
  using Range = tbb::blocked_range<Index>;
  tbb::parallel_for(Range(0, count, static_cast<std::size_t>(grain)),
                    [&](const Range& range) { slicer(range.begin(), range.end()); });
}

void with_threads_for(Bytes memory, Bytes each, const std::function<void()>& work) {
  const Index threads = std::max<Index>(memory / each, 1);
  if (threads >= thread_count()) {
    work();
    return;
  }
  tbb::task_arena(static_cast<int>(threads)).execute([&work, monitor = watched] {
    const Interruption within(monitor);
    work();
  });
}

int thread_count() { return stays_on_one_thread ? 1 : tbb::this_task_arena::max_concurrency(); }

}  // namespace voxmill::internal::base
