#pragma once

#include <atomic>

#include "base/queue.hpp"
#include "io/block.hpp"

namespace voxmill::internal::exec {

// Buffers that go back when their last owner lets go. It must outlive them.
class BufferPool {
 public:
  // `allowance` bounds them all together.
  explicit BufferPool(Bytes allowance) : allowance_(allowance) {}

  Index voxels_each(DType dtype) const;
  // Waits while so many are out that they hold `ahead` and two more.
  std::shared_ptr<Scratch> take(Bytes ahead);

 private:
  Bytes size_each() const;

  Bytes allowance_;
  Queue<Scratch*> returned_;
  std::deque<Scratch> buffers_;
  std::atomic<Index> out_ = 0;
};

}  // namespace voxmill::internal::exec
