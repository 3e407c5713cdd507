#pragma once

#include "base/monitor.hpp"

namespace voxmill::internal::base {

// While it lives, each parallel_for of this thread throws Cancelled within moments of the monitor's
// being cancelled. So no step has to pass a monitor down to its loops.
class Interruption {
 public:
  explicit Interruption(const Monitor* monitor);
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

 private:
  const Monitor* outer_;
};

// For long work that is no parallel_for.
void throw_if_interrupted();

}  // namespace voxmill::internal::base
