#pragma once

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "base/monitor.hpp"

namespace voxmill::internal::base {

// Keeps notices and warnings, each once, to be passed on from the caller's own thread.
class Messages : public Monitor {
 public:
  // The text, and whether it is a warning.
  using Message = std::pair<std::string, bool>;

  void notice(std::string_view message) override { keep({std::string(message), false}); }
  void warning(std::string_view message) override { keep({std::string(message), true}); }

  std::vector<Message> take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(kept_, {});
  }

 private:
  void keep(Message message) {
    const std::scoped_lock lock(mutex_);
    if (std::ranges::find(kept_, message) == kept_.end()) kept_.push_back(std::move(message));
  }

  std::mutex mutex_;
  std::vector<Message> kept_;
};

}  // namespace voxmill::internal::base
