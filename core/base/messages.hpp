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
  void repeat_to(Monitor& monitor) {
    const std::scoped_lock lock(mutex_);
    for (const auto& [text, is_warning] : kept_)
      is_warning ? monitor.warning(text) : monitor.notice(text);
  }

 private:
  void keep(Message message) {
    const std::scoped_lock lock(mutex_);
    if (std::ranges::find(kept_, message) == kept_.end()) kept_.push_back(std::move(message));
  }

  std::mutex mutex_;
  std::vector<Message> kept_;
};

// Passes everything on, and gives notices and warnings to a second monitor too, if there is one.
class Tee final : public Monitor {
 public:
  Tee(Monitor& first, Monitor* second) : first_(first), second_(second) {}

  void progress(std::string_view stage, double fraction) override {
    first_.progress(stage, fraction);
  }
  void notice(std::string_view message) override {
    first_.notice(message);
    if (second_) second_->notice(message);
  }
  void warning(std::string_view message) override {
    first_.warning(message);
    if (second_) second_->warning(message);
  }
  bool cancelled() const override { return first_.cancelled(); }

 private:
  Monitor& first_;
  Monitor* second_;
};

}  // namespace voxmill::internal::base
