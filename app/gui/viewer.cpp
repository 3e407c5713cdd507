#include "gui/viewer.hpp"

#include <imgui_internal.h>

#include <algorithm>

#include "gui/panels/panels.hpp"

namespace voxmill::internal::gui {
namespace {

constexpr double seconds_per_time_point = 0.125;

// With the reason, if that is the CPU.
std::pair<DeviceChoice, std::string> choose_device(DeviceChoice choice) {
  struct Listener final : Monitor {
    std::string heard;
    void notice(std::string_view message) override { heard = message; }
  } listener;
  // Only the GPU that draws the window can share textures with it.
  if (const auto ordinal = choice.kind ? std::nullopt : gpu_of_display()) {
    try {
      open_device({DeviceKind::cuda, *ordinal}, listener);
      return {{DeviceKind::cuda, *ordinal}, ""};
    } catch (const Error& error) {
      listener.heard = error.what();
    }
  }
  const DeviceInfo chosen = open_device(choice, listener)->info();
  return {{chosen.kind, chosen.ordinal}, chosen.kind == DeviceKind::cpu ? listener.heard : ""};
}

}  // namespace

Viewer::Viewer(Window& window, const ViewerOptions& options)
    : Viewer(window, options, choose_device(options.device)) {}

Viewer::Viewer(Window& window, const ViewerOptions& options,
               std::pair<DeviceChoice, std::string> device)
    : session({device.first, options.worker}, [&window] { window.wake(); }),
      screen{window, std::move(device.second), {session.device().info(), options.interop}, {}},
      recent(options.has_user),
      recovery(options.has_user),
      options_(options) {}

void Viewer::draw() {
  Window& window = screen.window;
  window.begin_frame();
  order = {.to_host = !screen.presenter.uses_interop()};
  ImGuiErrorRecoveryState begun;
  ImGui::ErrorRecoveryStoreState(&begun);
  try {
    take_news();
    if (window.take_close_request()) ask_to_quit(*this);
    advance_time();
    const std::vector<std::string> dropped = window.take_dropped_files();
    if (!dropped.empty()) add_files(*this, {dropped.begin(), dropped.end()});
    draw_workspace(*this);
  } catch (const std::exception& error) {
    ImGui::ErrorRecoveryTryToRecoverState(&begun);
    dialogs.open = Dialog::none;
    say(Message::Level::error, error.what());
  }
  if (!ImGui::IsAnyItemActive()) session.history.commit();
  session.holds_preview = tools.drag.has_value();
  session.send(order, layout.tab == Tab::measure && !tools.drag);
  if (session.has_volume() && session.snapshot().idle &&
      !session.worker().settled(session.snapshot()))
    window.redraw_in(0.05);
  keep_unsaved_work();
  window.render();
}

void Viewer::take_news() {
  session.take_news();
  if (std::exchange(works_greeted_, session.works_opened()) != session.works_opened()) greet_work();
  for (auto& [level, text] : session.take_messages()) say(level, std::move(text));
  if (std::exchange(was_idle_, session.snapshot().idle) != session.snapshot().idle)
    screen.window.redraw_in(0.02);
  const Gallery& gallery = session.gallery();
  screen.presenter.update(gallery);
  if (std::exchange(painter_error_, gallery.error) != gallery.error && !gallery.error.empty())
    say(Message::Level::error, "cannot draw: " + gallery.error);
  if (session.snapshot().any_step_failed()) look_for_lasting_failure();
}

void Viewer::greet_work() {
  tools.playing = false;
  tools.drag.reset();
  if (dialogs.open == Dialog::sweep) dialogs.open = Dialog::none;
  dialogs.choice.folder.clear();
  // A flat stack gives its large face more room.
  const Vec3 size = size_of_frame(camera().frame);
  const auto share = [&](double side) {
    return static_cast<float>(std::clamp(side / (side + size.z), 0.5, 0.64));
  };
  layout.split = camera().patient ? ImVec2(0.5F, 0.5F) : ImVec2(share(size.x), share(size.y));
  const std::filesystem::path path = title_path(session);
  screen.window.set_title(path.empty() ? "Voxmill" : path.filename().string() + " – Voxmill");
  screen.window.redraw_until_settled();
  if (path.parent_path() != demo_folder()) recent.add(path);
}

void Viewer::advance_time() {
  if (!tools.playing || !session.has_volume()) return;
  const double now = ImGui::GetTime();
  if (now >= next_time_point_ && session.has_scenes()) {
    Index& time_point = session.presentation.time_point;
    time_point = (time_point + 1) % session.time_points();
    next_time_point_ = now + seconds_per_time_point;
  }
  if (now < next_time_point_) screen.window.redraw_in(next_time_point_ - now);
}

void Viewer::keep_unsaved_work() {
  const auto wanted = has_quit_ || session.unsaved().empty()
                          ? std::nullopt
                          : std::optional(session.history.changes());
  if (wanted == recoverable_) return;
  if (recovery.is_busy() && !has_quit_) {
    screen.window.redraw_in(0.2);
    return;
  }
  recovery.keep(wanted ? std::optional(session.as_saved()) : std::nullopt);
  recoverable_ = wanted;
}

void Viewer::quit() {
  has_quit_ = true;
  keep_unsaved_work();
}

void Viewer::look_for_lasting_failure() {
  if (toasts.gpu_has_stopped) return;
  const auto failure = session.device().lasting_failure();
  if (!failure) return;
  toasts.gpu_has_stopped = true;
  const std::string text = fmt::format(
      "the GPU has stopped ({}), so this window can compute and draw no more. Save the work, "
      "then start Voxmill again. If it recurs, use --device cpu",
      *failure);
  toasts.assign(1, {{Message::Level::error, text}, INFINITY});
  screen.window.redraw_until_settled();
}

void Viewer::say(Message::Level level, std::string text) {
  if (level == Message::Level::error) look_for_lasting_failure();
  // Its further failures would only bury that message.
  if (toasts.gpu_has_stopped && text.find("the GPU failed") != std::string::npos) return;
  std::erase_if(toasts, [&](const Toast& toast) { return toast.message.text == text; });
  if (toasts.size() == 4) toasts.erase(toasts.begin());
  const double expires = level == Message::Level::notice ? ImGui::GetTime() + 5 : INFINITY;
  toasts.push_back({{level, std::move(text)}, expires});
  screen.window.redraw_until_settled();
}

}  // namespace voxmill::internal::gui
