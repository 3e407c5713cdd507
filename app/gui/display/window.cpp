#include "gui/display/window.hpp"

#include <GLFW/glfw3.h>
#include <glad/glad.h>
#include <imgui_impl_glfw.h>
#include <imgui_impl_opengl3.h>
#include <imgui_internal.h>
#include <implot.h>

#include <algorithm>
#include <cstdlib>

#include "cli/view_command.hpp"

namespace voxmill::internal::gui {
namespace {

[[noreturn]] void give_up(std::string_view what) {
  const char* cause = nullptr;
  glfwGetError(&cause);
  const std::string reason = fmt::format("{} ({})", what, cause ? cause : "no reason given");
  glfwTerminate();
  refuse_to_view(reason);
}

Window& owner(GLFWwindow* window) {
  return *static_cast<Window*>(glfwGetWindowUserPointer(window));
}

bool any_key_down() {
  for (int key = ImGuiKey_Tab; key < ImGuiKey_LeftCtrl; ++key) {
    if (ImGui::IsKeyDown(static_cast<ImGuiKey>(key))) return true;
  }
  return false;
}

}  // namespace

Window::Window() {
  create();
  glfwSetWindowUserPointer(window_, this);
  glfwSetWindowRefreshCallback(window_, [](GLFWwindow* w) { owner(w).redraw_until_settled(); });
  glfwSetWindowCloseCallback(window_, [](GLFWwindow* w) { owner(w).redraw_until_settled(); });
  glfwSetFramebufferSizeCallback(window_,
                                 [](GLFWwindow* w, int, int) { owner(w).redraw_until_settled(); });
  glfwSetDropCallback(window_, [](GLFWwindow* w, int count, const char** paths) {
    owner(w).dropped_.assign(paths, paths + count);
    owner(w).redraw_until_settled();
  });

  ImGui::CreateContext();
  ImPlot::CreateContext();
  ImGuiIO& io = ImGui::GetIO();
  io.IniFilename = nullptr;
  io.ConfigInputTextCursorBlink = false;  // it would keep an idle window drawing
  io.ConfigDragClickToInputText = true;
  io.ConfigErrorRecoveryEnableAssert = io.ConfigErrorRecoveryEnableTooltip = false;
  load_fonts();
  ImGui_ImplGlfw_InitForOpenGL(window_, true);
  ImGui_ImplOpenGL3_Init("#version 330 core");
}

void Window::create() {
  // Asking for Wayland where there is none prints an error.
  if (std::getenv("WAYLAND_DISPLAY") == nullptr) glfwInitHint(GLFW_PLATFORM, GLFW_PLATFORM_X11);
  if (glfwInit() == GLFW_FALSE) give_up("the display does not answer");
  glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 3);
  glfwWindowHint(GLFW_CONTEXT_VERSION_MINOR, 3);
  glfwWindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);
  glfwWindowHint(GLFW_DEPTH_BITS, 0);
  glfwWindowHint(GLFW_STENCIL_BITS, 0);
  glfwWindowHintString(GLFW_X11_CLASS_NAME, "Voxmill");
  glfwWindowHintString(GLFW_WAYLAND_APP_ID, "voxmill");

  int width = 1520;
  int height = 940;
  if (GLFWmonitor* monitor = glfwGetPrimaryMonitor()) {
    float scale = 1;
    if (glfwGetPlatform() == GLFW_PLATFORM_X11)
      glfwGetMonitorContentScale(monitor, &scale, nullptr);
    int room_x = 0;
    int room_y = 0;
    glfwGetMonitorWorkarea(monitor, nullptr, nullptr, &room_x, &room_y);
    const auto side = [&](int design, int room) {
      return std::min(static_cast<int>(static_cast<float>(design) * scale), std::max(room, 480));
    };
    width = side(width, room_x);
    height = side(height, room_y);
  }
  window_ = glfwCreateWindow(width, height, "Voxmill", nullptr, nullptr);
  if (window_ == nullptr) give_up("the display has no OpenGL 3.3");
  glfwSetWindowSizeLimits(window_, 640, 420, GLFW_DONT_CARE, GLFW_DONT_CARE);
  glfwMakeContextCurrent(window_);
  if (gladLoadGLLoader(reinterpret_cast<GLADloadproc>(glfwGetProcAddress)) == 0)
    give_up("OpenGL did not load");
  set_waiting_for_screen(true);
}

Window::~Window() {
  ImGui_ImplOpenGL3_Shutdown();
  ImGui_ImplGlfw_Shutdown();
  ImPlot::DestroyContext();
  ImGui::DestroyContext();
  glfwTerminate();
}

bool Window::wait() {
  const auto has_input = [] { return !ImGui::GetCurrentContext()->InputEventsQueue.empty(); };
  // Dear ImGui repeats a held key by the clock.
  if (any_key_down()) redraw_in(0.03);
  double timeout = frames_due_ > 0 || woken_ || has_input() ? 0 : 0.25;
  for (const double due : {redraw_time_, tooltip_time_}) {
    if (due > 0) timeout = std::clamp(due - glfwGetTime(), 0.0, timeout);
  }
  timeout > 0 ? glfwWaitEventsTimeout(timeout) : glfwPollEvents();

  const double now = glfwGetTime();
  if (has_input()) {
    redraw_until_settled();
    tooltip_time_ = now + 0.45;
  }
  for (double* due : {&redraw_time_, &tooltip_time_}) {
    if (*due == 0 || now < *due) continue;
    *due = 0;
    frames_due_ = std::max(frames_due_, due == &tooltip_time_ ? 3 : 1);
  }
  return woken_.exchange(false) || frames_due_ > 0;
}

void Window::wake() {
  woken_ = true;
  glfwPostEmptyEvent();
}

void Window::redraw_in(double seconds) {
  const double due = glfwGetTime() + seconds;
  if (redraw_time_ == 0 || due < redraw_time_) redraw_time_ = due;
}

// Wayland gives a larger framebuffer for the same coordinates. On X11 we enlarge everything.
float Window::wanted_scale() const {
  float scale = 1;
  if (glfwGetPlatform() == GLFW_PLATFORM_X11) glfwGetWindowContentScale(window_, &scale, nullptr);
  return std::clamp(scale, 0.5F, 4.0F);
}

void Window::begin_frame() {
  frames_due_ = std::max(frames_due_ - 1, 0);
  if (wanted_scale() != scale_) {
    scale_ = wanted_scale();
    apply_theme(scale_);
  }
  ImGui_ImplOpenGL3_NewFrame();
  ImGui_ImplGlfw_NewFrame();
  ImGui::NewFrame();
  // A key counts with the modifiers that were held when it went down, though they may be up by now.
  ImGuiIO& io = ImGui::GetIO();
  ImGuiKeyChord held = std::exchange(held_modifiers_, io.KeyMods);
  for (const ImGuiInputEvent& event : ImGui::GetCurrentContext()->InputEventsTrail) {
    if (event.Type != ImGuiInputEventType_Key) continue;
    const ImGuiKey key = event.Key.Key;
    if ((key & ImGuiMod_Mask_) != 0) {
      held = event.Key.Down ? held | key : held & ~key;
    } else if (event.Key.Down && !ImGui::IsLRModKey(key)) {
      io.KeyMods = held;
      io.KeyCtrl = (held & ImGuiMod_Ctrl) != 0;
      io.KeyShift = (held & ImGuiMod_Shift) != 0;
    }
  }
  // The dimming behind a dialog would otherwise fade in over frames that are never drawn.
  if (ImGui::GetTopMostPopupModal() != nullptr) ImGui::GetCurrentContext()->DimBgRatio = 1;
}

void Window::render() {
  ImGui::Render();
  int width = 0;
  int height = 0;
  glfwGetFramebufferSize(window_, &width, &height);
  glViewport(0, 0, width, height);
  const ImVec4 backdrop = ImColor(colour::backdrop);
  glClearColor(backdrop.x, backdrop.y, backdrop.z, 1);
  glClear(GL_COLOR_BUFFER_BIT);
  ImGui_ImplOpenGL3_RenderDrawData(ImGui::GetDrawData());
}

Picture Window::read_pixels(const Rect& where) {
  int height = 0;
  glfwGetFramebufferSize(glfwGetCurrentContext(), nullptr, &height);
  const ImVec2 scale = ImGui::GetIO().DisplayFramebufferScale;
  const ImVec2 corner = where.min * scale;
  const ImVec2 size = where.size() * scale;
  Picture picture{std::lround(size.x), std::lround(size.y), {}};
  picture.rgb.resize(static_cast<std::size_t>(3 * picture.width * picture.height));
  glPixelStorei(GL_PACK_ALIGNMENT, 1);
  glReadPixels(static_cast<int>(corner.x), height - static_cast<int>(corner.y + size.y),
               static_cast<int>(picture.width), static_cast<int>(picture.height), GL_RGB,
               GL_UNSIGNED_BYTE, picture.rgb.data());
  const auto row = [&](Index y) { return picture.rgb.data() + 3 * picture.width * y; };
  for (Index y = 0; y < picture.height / 2; ++y)
    std::swap_ranges(row(y), row(y + 1), row(picture.height - 1 - y));
  return picture;
}

void Window::present() { glfwSwapBuffers(window_); }

void Window::finish() { glFinish(); }

bool Window::take_close_request() {
  const bool asked = glfwWindowShouldClose(window_) != 0;
  glfwSetWindowShouldClose(window_, GLFW_FALSE);
  return asked;
}

void Window::set_title(const std::string& title) {
  if (std::exchange(title_, title) != title) glfwSetWindowTitle(window_, title.c_str());
}

void Window::hide() { glfwHideWindow(window_); }

void Window::resize_by(ImVec2 change) {
  const ImVec2 size = ImGui::GetIO().DisplaySize + change;
  glfwSetWindowSize(window_, static_cast<int>(size.x), static_cast<int>(size.y));
}

void Window::set_waiting_for_screen(bool wait) { glfwSwapInterval(wait ? 1 : 0); }

std::string Window::renderer() { return reinterpret_cast<const char*>(glGetString(GL_RENDERER)); }

}  // namespace voxmill::internal::gui
