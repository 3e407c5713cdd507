#include "cli/terminal.hpp"

#include <unistd.h>

#include <sys/time.h>
#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>
#include <cstdio>

namespace voxmill::internal::cli {
namespace {

std::atomic<bool> interrupted = false;

// Outputs are safe from a kill, so work that does not stop in time can be abandoned.
void on_overdue(int) {
  constexpr std::string_view message = "voxmill: error: interrupted\n";
  [[maybe_unused]] const auto written = write(STDERR_FILENO, message.data(), message.size());
  _exit(1);
}

void on_interrupt(int) {
  if (interrupted.exchange(true)) return;
  std::signal(SIGALRM, on_overdue);
  const itimerval grace{{}, {0, 750'000}};
  setitimer(ITIMER_REAL, &grace, nullptr);
}

void write_error(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

std::string duration_text(double seconds) {
  const long whole = std::lround(std::ceil(seconds));
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

}  // namespace

Terminal::Terminal() : interactive_(isatty(STDERR_FILENO) != 0) {
  struct sigaction action{};
  action.sa_handler = on_interrupt;
  action.sa_flags = SA_RESTART;
  sigaction(SIGTERM, &action, nullptr);
  sigaction(SIGINT, &action, nullptr);
  // Passing a file size limit then fails the write, which is reported like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
}

Terminal::~Terminal() { erase_bar(); }

void Terminal::progress(std::string_view stage, double fraction) {
  using namespace std::chrono_literals;
  if (quiet_ || !interactive_) return;
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (stage != stage_ || fraction < fraction_) {
    stage_ = stage;
    stage_start_ = now;
  }
  fraction_ = fraction;
  if (fraction >= 1) erase_bar();
  if (fraction <= 0 || fraction >= 1 || now - stage_start_ < 200ms || now - last_drawn_ < 100ms)
    return;
  last_drawn_ = now;
  constexpr int width = 24;
  const double seconds = std::chrono::duration<double>(now - stage_start_).count();
  const std::string done(static_cast<std::size_t>(fraction * width), '#');
  write_error(fmt::format("\r{:.24} [{:-<{}}] {:3.0f}%  {} left\x1b[K", stage, done, width,
                          100 * fraction, duration_text(seconds * (1 - fraction) / fraction)));
  bar_shown_ = true;
}

void Terminal::notice(std::string_view message) {
  if (!quiet_) say_once("", message);
}

void Terminal::warning(std::string_view message) { say_once("warning: ", message); }

void Terminal::error(std::string_view message) { say_once("error: ", message); }

bool Terminal::cancelled() const { return interrupted; }

void Terminal::print(std::string_view line) {
  const std::scoped_lock lock(mutex_);
  erase_bar();
  fmt::print("{}\n", line);
  std::fflush(stdout);
}

// Every time point of a long series may raise the same warning.
void Terminal::say_once(std::string_view prefix, std::string_view message) {
  const std::scoped_lock lock(mutex_);
  if (!said_.emplace(message).second) return;
  erase_bar();
  write_error(fmt::format("voxmill: {}{}\n", prefix, message));
}

void Terminal::erase_bar() {
  if (bar_shown_) write_error("\r\x1b[K");
  bar_shown_ = false;
}

}  // namespace voxmill::internal::cli
