#pragma once

#include <string_view>

#include "base/error.hpp"

namespace voxmill::internal::base {

// How long work talks to whoever started it. This base class ignores everything.
// `cancelled` may be called from any thread, the rest only from the thread that was given the work.
class Monitor {
 public:
  virtual ~Monitor() = default;

  virtual void progress(std::string_view /*stage*/, double /*fraction*/) {}
  // Something was decided on the user's behalf.
  virtual void notice(std::string_view /*message*/) {}
  // The result may not be what the user wants.
  virtual void warning(std::string_view /*message*/) {}
  virtual bool cancelled() const { return false; }

  void throw_if_cancelled() const {
    if (cancelled()) throw Cancelled();
  }
};

}  // namespace voxmill::internal::base
