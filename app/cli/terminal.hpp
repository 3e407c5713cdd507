#pragma once

#include <chrono>
#include <mutex>
#include <set>
#include <string>

#include "base/monitor.hpp"

namespace voxmill::internal::cli {

// Reports on standard error, with a progress bar if that is a terminal, and turns Ctrl-C and
// SIGTERM into cancellation. The process ends within a second of either, whatever it is doing. Any
// thread may call it.
class Terminal final : public Monitor {
 public:
  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() override;

  void set_quiet(bool quiet) { quiet_ = quiet; }

  void progress(std::string_view stage, double fraction) override;
  void notice(std::string_view message) override;
  void warning(std::string_view message) override;
  bool cancelled() const override;

  void error(std::string_view message);
  // A line of the result, on standard output.
  void print(std::string_view line);

 private:
  using Clock = std::chrono::steady_clock;

  void say_once(std::string_view prefix, std::string_view message);
  void erase_bar();

  std::mutex mutex_;
  bool quiet_ = false;
  bool interactive_;
  bool bar_shown_ = false;
  std::string stage_;
  double fraction_ = 0;
  Clock::time_point stage_start_;
  Clock::time_point last_drawn_;
  std::set<std::string, std::less<>> said_;
};

}  // namespace voxmill::internal::cli
