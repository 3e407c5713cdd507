#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>

#include "base/index.hpp"

namespace voxmill::internal::base {

// Hands values from one thread to another.
template <class T>
class Queue {
 public:
  // Waits until at most `count` values are left. False once the queue is closed.
  bool wait_until_at_most(std::size_t count) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closed_ || values_.size() <= count; });
    return !closed_;
  }

  // False, with the value dropped, once the queue is closed.
  bool push(T value) {
    const std::scoped_lock lock(mutex_);
    if (closed_) return false;
    values_.push_back(std::move(value));
    changed_.notify_all();
    return true;
  }

  // Waits for a value. After the last it gives nothing, or throws what the queue was closed with.
  std::optional<T> pop() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closed_ || !values_.empty(); });
    if (values_.empty() && failure_) std::rethrow_exception(failure_);
    if (values_.empty()) return std::nullopt;
    std::optional<T> value = std::move(values_.front());
    values_.pop_front();
    changed_.notify_all();
    return value;
  }

  void close(const std::exception_ptr& failure = nullptr) {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    failure_ = failure;
    changed_.notify_all();
  }

  // For the receiver, when it wants no more.
  void abandon() {
    close();
    const std::scoped_lock lock(mutex_);
    values_.clear();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<T> values_;
  bool closed_ = false;
  std::exception_ptr failure_;
};

// Adds the seconds for which it lives to a total.
class Timed {
 public:
  explicit Timed(double& total) : total_(total) {}
  Timed(const Timed&) = delete;
  Timed& operator=(const Timed&) = delete;
  ~Timed() {
    total_ += std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  double& total_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace voxmill::internal::base
