#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace voxmill::internal::io {

// Buffers or open files that tasks take turns with, so that each thread needs only one.
template <class T>
class Pool {
 public:
  // Returns to the pool when it is dropped.
  using Loan = std::unique_ptr<T, std::function<void(T*)>>;

  Loan borrow() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) {
      idle_.reserve(++made_);
      idle_.push_back(std::make_unique<T>());
    }
    Loan loan(idle_.back().release(), [this](T* item) {
      const std::scoped_lock returning(mutex_);
      idle_.emplace_back(item);
    });
    idle_.pop_back();
    return loan;
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> idle_;
  std::size_t made_ = 0;
};

}  // namespace voxmill::internal::io
