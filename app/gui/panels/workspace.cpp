#include <algorithm>

#include "gui/panels/panels.hpp"

namespace voxmill::internal::gui {
namespace {

constexpr ImGuiWindowFlags fixed = ImGuiWindowFlags_NoDecoration | ImGuiWindowFlags_NoMove |
                                   ImGuiWindowFlags_NoSavedSettings |
                                   ImGuiWindowFlags_NoScrollWithMouse;

template <class Contents>
void region(const char* name, const Rect& where, ImVec2 padding, bool scrolls,
            const Contents& contents) {
  ImGui::SetCursorScreenPos(where.min);
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, padding);
  const bool visible = ImGui::BeginChild(name, where.size(), ImGuiChildFlags_AlwaysUseWindowPadding,
                                         scrolls ? 0 : fixed);
  ImGui::PopStyleVar();
  if (visible) contents();
  ImGui::EndChild();
}

void draw_time_slider(Viewer& viewer) {
  const Geometry& geometry = viewer.session.document().geometry();
  const Index last = viewer.session.time_points() - 1;
  if (icon_button("Play time", viewer.tools.playing ? Icon::pause : Icon::play,
                  "Play through the time points (P)")) {
    viewer.tools.playing = !viewer.tools.playing;
  }
  ImGui::SameLine();
  auto time = static_cast<double>(viewer.session.presentation.time_point);
  std::string format = fmt::format("t %.0f / {}", last);
  if (geometry.seconds_per_time_point)
    format += fmt::format("   {} s", number(time * *geometry.seconds_per_time_point));
  ImGui::SetNextItemWidth(-FLT_MIN);
  slider("Time", time, 0, static_cast<double>(last), format.c_str());
  viewer.session.presentation.time_point = std::llround(time);
}

void draw_inspector(Viewer& viewer) {
  segmented("Tab", viewer.layout.tab, {{"Display"}, {"Measure"}, {"Info"}}, -1);
  if (viewer.layout.tab == Tab::display) draw_display(viewer);
  if (viewer.layout.tab == Tab::measure) draw_measurements(viewer);
  if (viewer.layout.tab == Tab::info) draw_info(viewer);
}

void draw_document(Viewer& viewer, Rect area) {
  Layout& layout = viewer.layout;
  const float bar = ImGui::GetFrameHeight() + px(12);
  const float grip = std::round(px(4));
  if (layout.sidebars) {
    const auto width = [&](float design) {
      return std::round(std::min(px(design), 0.27F * area.size().x));
    };
    const float left = area.min.x + width(layout.left);
    const float right = area.max.x - width(layout.right);
    region("steps", {area.min, {left, area.max.y}}, px(10, 6), true, [&] {
      draw_layers(viewer);
      if (viewer.session.has_volume()) draw_steps(viewer);
    });
    if (!viewer.session.has_volume()) return;
    region("inspector", {{right, area.min.y}, area.max}, px(10, 6), true,
           [&] { draw_inspector(viewer); });
    ImVec2 mouse;
    if (splitter("Left edge", {{left, area.min.y}, {left + grip, area.max.y}}, mouse))
      layout.left = std::clamp((mouse.x - area.min.x) / px(1), 230.0F, 700.0F);
    if (splitter("Right edge", {{right - grip, area.min.y}, {right, area.max.y}}, mouse))
      layout.right = std::clamp((area.max.x - mouse.x) / px(1), 230.0F, 700.0F);
    area.min.x = left + grip;
    area.max.x = right - grip;
  }
  region("toolbar", {area.min, {area.max.x, area.min.y + bar}}, px(layout.sidebars ? 0 : 8, 6),
         false, [&] { draw_toolbar(viewer); });
  area.min.y = std::round(area.min.y + bar);
  if (const Parameter* script = layout.sidebars ? edited_script(viewer) : nullptr) {
    const auto lines = static_cast<float>(std::ranges::count(viewer.tools.draft.applied, '\n'));
    const float height = layout.editor ? std::min(px(*layout.editor), 0.8F * area.size().y)
                                       : std::min(px(110 + 16 * lines), 0.4F * area.size().y);
    const float top = std::round(area.max.y - height);
    region("editor", {{area.min.x, top + grip}, area.max}, px(4, 4), false,
           [&] { draw_editor(viewer, *script); });
    ImVec2 mouse;
    if (splitter("Editor edge", {{area.min.x, top}, {area.max.x, top + grip}}, mouse))
      layout.editor = std::max((area.max.y - mouse.y) / px(1), 80.0F);
    area.max.y = top;
  }
  if (viewer.session.time_points() > 1) {
    region("time", {{area.min.x, area.max.y - bar}, area.max}, px(0, 6), false,
           [&] { draw_time_slider(viewer); });
    area.max.y = std::round(area.max.y - bar);
  }
  draw_panes(viewer, area);
}

void draw_status(Viewer& viewer) {
  const DeviceInfo& device = viewer.session.device().info();
  const bool on_cpu = device.kind == DeviceKind::cpu;
  const std::string path =
      viewer.screen.presenter.uses_interop()
          ? "CUDA–OpenGL interop"
          : "Drawn through the host: " + viewer.screen.presenter.why_no_interop();
  const std::string cpu = viewer.screen.why_cpu.empty() ? "using the CPU" : viewer.screen.why_cpu;
  const std::string gpu =
      device.name + "  ·  " + (viewer.toasts.gpu_has_stopped ? "stopped" : path);
  const std::string engine = fitted(on_cpu ? "Drawn through the host: " + cpu : gpu,
                                    0.45F * ImGui::GetContentRegionAvail().x);

  if (const Snapshot& snapshot = viewer.session.snapshot();
      snapshot.is_in_bricks || snapshot.reading) {
    const bool is_partial = snapshot.result && !viewer.session.presentation.preview;
    const char* state = is_partial ? "Steps shown around the crosshair" : "Read as needed";
    text(snapshot.reading ? "Reading…" : state, is_partial ? colour::warning : colour::muted);
    mark("In bricks");
    tooltip(
        "Only what is on screen is read, as finely as the zoom needs. Steps run at the full "
        "resolution, on the part "
        "that is not dimmed. Saving uses every voxel.");
    ImGui::SameLine(0, px(20));
  }
  const float engine_width = ImGui::CalcTextSize(engine.c_str()).x;
  text(fitted(cursor_text(viewer), ImGui::GetContentRegionAvail().x - engine_width - px(20)));
  align_right(engine_width);
  text(engine, viewer.toasts.gpu_has_stopped ? colour::error : colour::muted);
  tooltip(fmt::format("Computing on {} ({})\nOpenGL: {}\nPictures: {}", device.id(), device.name,
                      Window::renderer(), path));
}

// A card that floats above `bottom`, which then moves up.
template <class Contents>
void floating_card(const std::string& name, const Rect& area, float& bottom,
                   const Contents& contents) {
  ImGui::SetNextWindowPos({area.centre().x, bottom}, ImGuiCond_Always, {0.5F, 1});
  ImGui::SetNextWindowSize({std::min(px(560), area.size().x - px(24)), 0});
  ImGui::PushStyleColor(ImGuiCol_WindowBg, colour::card);
  ImGui::PushStyleVar(ImGuiStyleVar_WindowBorderSize, 1);
  ImGui::Begin(name.c_str(), nullptr, fixed | ImGuiWindowFlags_NoFocusOnAppearing);
  contents();
  bottom -= ImGui::GetWindowHeight() + px(8);
  ImGui::End();
  ImGui::PopStyleVar();
  ImGui::PopStyleColor();
}

// Says whether it was dismissed.
bool draw_message(const Message& message) {
  const ImU32 tint = std::array{colour::accent, colour::warning, colour::error}.at(
      static_cast<std::size_t>(message.level));
  const ImVec2 corner = ImGui::GetWindowPos();
  ImGui::GetWindowDrawList()->AddCircleFilled(corner + px(18, 23), px(4), tint);
  std::string words = message.text;
  words[0] = static_cast<char>(std::toupper(words[0]));
  ImGui::SetCursorPosX(px(32));
  ImGui::AlignTextToFramePadding();
  ImGui::PushTextWrapPos(ImGui::GetWindowWidth() - px(46));
  text(words);
  ImGui::PopTextWrapPos();
  align_right(ImGui::GetFrameHeight());
  return icon_button("Dismiss", Icon::close, "Dismiss (Esc)");
}

void offer_recovery(Viewer& viewer) {
  ImGui::AlignTextToFramePadding();
  text("Voxmill ended with unsaved work.");
  align_right(px(264));
  if (button("Later", "It is offered again the next time", px(80, 0))) viewer.recovery.put_off();
  ImGui::SameLine();
  if (button("Discard##recovery", {}, px(80, 0))) viewer.recovery.discard_offer();
  ImGui::SameLine();
  if (!button("Recover", {}, px(88, 0), true)) return;
  ask_before(viewer, [&viewer] {
    viewer.dialogs.search = {read_work(viewer.recovery.on_offer()->path), {}};
    viewer.recovery.take_offer();
    search_on(viewer);
  });
}

void draw_toasts(Viewer& viewer, const Rect& area) {
  float bottom = area.max.y - px(16);
  if (viewer.recovery.on_offer() != nullptr)
    floating_card("recovery", area, bottom, [&] { offer_recovery(viewer); });
  for (int number = 0; const auto& [worker, snapshot] : viewer.session.tasks()) {
    if (viewer.dialogs.open == Dialog::sweep || number == 3) break;
    floating_card(fmt::format("task {}", number++), area, bottom, [&] {
      ImGui::AlignTextToFramePadding();
      text(fitted(snapshot->task, ImGui::GetContentRegionAvail().x - px(90)));
      align_right(px(76));
      if (button("Cancel##task", {}, px(76, 0))) worker->cancel_task();
      ImGui::ProgressBar(static_cast<float>(snapshot->task_fraction), {-FLT_MIN, px(6)}, "");
    });
  }
  const double now = ImGui::GetTime();
  std::erase_if(viewer.toasts, [&](const Toast& toast) { return toast.expires <= now; });
  int place = 0;
  for (Toast& toast : viewer.toasts) {
    floating_card(fmt::format("toast {}", place++), area, bottom, [&] {
      if (draw_message(toast.message)) toast.expires = 0;
    });
    if (std::isfinite(toast.expires)) viewer.screen.window.redraw_in(toast.expires - now);
  }
}

}  // namespace

void draw_workspace(Viewer& viewer) {
  handle_shortcuts(viewer);
  draw_menus(viewer);
  const ImGuiViewport& screen = *ImGui::GetMainViewport();
  Rect area{screen.WorkPos, screen.WorkPos + screen.WorkSize};
  ImGui::SetNextWindowPos(area.min);
  ImGui::SetNextWindowSize(area.size());
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, ImVec2());
  ImGui::PushStyleVar(ImGuiStyleVar_WindowRounding, 0);
  ImGui::Begin("workspace", nullptr, fixed | ImGuiWindowFlags_NoBringToFrontOnFocus);
  ImGui::PopStyleVar(2);

  const Rect status{{area.min.x, std::round(area.max.y - px(28))}, area.max};
  area.max.y = status.min.y;
  if (viewer.session.has_volume()) {
    draw_document(viewer, area);
  } else {
    draw_start_screen(viewer, area);
  }
  region("status", status, px(10, 5), false, [&] { draw_status(viewer); });
  ImGui::End();

  draw_toasts(viewer, area);
  draw_dialog(viewer);
}

}  // namespace voxmill::internal::gui
