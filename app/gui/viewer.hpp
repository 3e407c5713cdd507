#pragma once

#include "figure/subject.hpp"
#include "gui/display/hidden_lines.hpp"
#include "gui/display/presenter.hpp"
#include "gui/display/window.hpp"
#include "gui/state.hpp"
#include "gui/user_files.hpp"
#include "live/session/comparison.hpp"

namespace voxmill::internal::gui {

struct ViewerOptions {
  DeviceChoice device;
  bool interop = true;
  // Someone is at the window, for whom recent files and unsaved work are kept.
  bool has_user = true;
  bool runs_rules_endlessly = true;
  WorkerOptions worker;
};

// What draws on the window.
struct Screen {
  Window& window;
  std::string why_cpu;
  Presenter presenter;
  HiddenLines hidden_lines;
};

// A session in a window. Each frame the panels edit it, and order the pictures that they want.
class Viewer {
 public:
  Viewer(Window& window, const ViewerOptions& options);

  // Lays out one frame and renders it, ready to be presented.
  void draw();
  void say(Message::Level level, std::string text);
  // The user has saved the work, or given it up.
  void quit();
  bool has_quit() const { return has_quit_; }

  const ViewerOptions& options() const { return options_; }
  Camera& camera() { return session.presentation.camera; }
  const Camera& camera() const { return session.presentation.camera; }
  Appearance& appearance() { return session.presentation.appearance; }
  const Appearance& appearance() const { return session.presentation.appearance; }
  Comparison comparison() const { return Comparison(session); }
  std::string length_unit() const { return length_unit_of(camera().frame); }
  std::string length_text(double length) const { return number(length) + " " + length_unit(); }

  Session session;
  Screen screen;
  Order order;
  Layout layout;
  Tools tools;
  Dialogs dialogs;
  Toasts toasts;
  RecentFiles recent;
  Recovery recovery;

 private:
  Viewer(Window& window, const ViewerOptions& options, std::pair<DeviceChoice, std::string> device);

  void take_news();
  void greet_work();
  void look_for_lasting_failure();
  void advance_time();
  void keep_unsaved_work();

  ViewerOptions options_;
  Index works_greeted_ = 0;
  bool was_idle_ = true;
  bool has_quit_ = false;
  double next_time_point_ = 0;
  std::string painter_error_;
  // The count of changes that the copy for recovery has, if there is one.
  std::optional<Index> recoverable_;
};

}  // namespace voxmill::internal::gui
