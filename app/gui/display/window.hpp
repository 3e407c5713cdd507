#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <vector>

#include "gui/widgets.hpp"
#include "io/png.hpp"

struct GLFWwindow;

namespace voxmill::internal::gui {

// The window, with its OpenGL 3.3, Dear ImGui and ImPlot contexts. It draws only when there is a
// reason to.
class Window {
 public:
  // Throws Error if there is no display, or no such OpenGL.
  Window();
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window();

  // Waits, for a quarter of a second at most, and says whether a frame is due.
  bool wait();
  // Asks for a frame, from any thread.
  void wake();
  void redraw_in(double seconds);
  // Layouts that size themselves take a few frames to come to rest.
  void redraw_until_settled() { frames_due_ = 3; }
  bool has_frames_due() const { return frames_due_ > 0; }

  void begin_frame();
  void render();
  // Of the frame just rendered, before it is presented.
  static Picture read_pixels(const Rect& where);
  void present();
  // Waits for OpenGL.
  static void finish();

  bool take_close_request();
  std::vector<std::string> take_dropped_files() { return std::exchange(dropped_, {}); }
  void set_title(const std::string& title);
  void hide();
  void resize_by(ImVec2 change);
  static void set_waiting_for_screen(bool wait);
  static std::string renderer();

 private:
  void create();
  float wanted_scale() const;

  GLFWwindow* window_ = nullptr;
  std::atomic<bool> woken_ = false;
  int frames_due_ = 3;
  double redraw_time_ = 0;
  double tooltip_time_ = 0;
  float scale_ = 0;
  ImGuiKeyChord held_modifiers_ = 0;
  std::string title_;
  std::vector<std::string> dropped_;
};

}  // namespace voxmill::internal::gui
