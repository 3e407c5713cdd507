#include "gui/automation.hpp"

#include <fstream>
#include <nlohmann/json.hpp>

#include "gui/panels/panels.hpp"
#include "io/value_files.hpp"

namespace voxmill::internal::gui {
namespace {

using nlohmann::json;

json list_of(Vec3 v) { return {v.z, v.y, v.x}; }

json describe_steps(const Viewer& viewer) {
  json steps = json::array();
  for (const Step& step : viewer.history.steps) {
    json entry{{"op", step.operation}, {"state", "off"}, {"arguments", json::object()}};
    for (const auto& [name, argument] : step.arguments) entry["arguments"][name] = argument.text;
    if (const StepStatus* status = viewer.status_of(step.id)) {
      entry["state"] = std::array{"waiting", "running", "paused", "done", "failed"}.at(
          static_cast<std::size_t>(status->state));
      entry["iterations"] = status->iterations;
      entry["error"] = status->error;
      entry["steered"] = status->steered;
      entry["recorded"] = status->recorded;
      if (const auto* table =
              status->results ? std::get_if<Table>(status->results->values.data()) : nullptr)
        entry["table"] = json::parse(table_json(*table));
    }
    steps.push_back(entry);
  }
  return steps;
}

json describe_measurements(const Viewer& viewer) {
  json measured = json::object();
  const auto& readings = viewer.gallery->readings[viewer.shown_source()];
  if (!readings) return measured;
  if (viewer.camera.line && !readings->profiles.empty()) {
    const std::vector<float>& profile = readings->profiles[0];
    const double extent = length(viewer.camera.line->to - viewer.camera.line->from);
    measured["length"] = extent;
    if (const auto width = width_at_half_maximum(profile))
      measured["fwhm"] =
          (width->right - width->left) * extent / static_cast<double>(profile.size() - 1);
  }
  if (const auto& box = viewer.camera.box) {
    measured["corner"] = list_of(box->corner);
    measured["extent"] = list_of(box->extent);
  }
  if (!readings->in_box.empty()) measured["mean"] = readings->in_box[0].mean;
  return measured;
}

}  // namespace

FrameReport::FrameReport(std::string path) : path_(std::move(path)) {
  ImGui::GetIO().UserData = &marks_;
}

FrameReport::~FrameReport() { ImGui::GetIO().UserData = nullptr; }

void FrameReport::write(Viewer& viewer) {
  Window::finish();
  pings_ += ImGui::IsKeyPressed(ImGuiKey_Pause, false) ? 1 : 0;
  const bool laid_out = !viewer.window.has_frames_due();
  json state{{"frame", ++frames_},
             {"pings", pings_},
             {"laid_out", laid_out},
             {"settled", laid_out && viewer.settled()},
             {"file", viewer.document() ? viewer.document()->path.string() : ""},
             {"task", viewer.snapshot->task},
             {"dialog", viewer.dialog != Dialog::none},
             {"crosshair", list_of(viewer.camera.voxel_at(viewer.camera.crosshair))},
             {"time", viewer.time_point},
             {"cursor", cursor_text(viewer)},
             {"steps", describe_steps(viewer)},
             {"measured", describe_measurements(viewer)},
             {"messages", json::array()}};
  for (const Toast& toast : viewer.toasts) state["messages"].push_back(toast.message.text);
  for (const auto& [name, where] : std::exchange(marks_, {}))
    state["widgets"][name] = {where.min.x, where.min.y, where.max.x, where.max.y};
  const std::string unfinished = path_ + ".part";
  std::ofstream(unfinished) << state.dump(-1, ' ', false, json::error_handler_t::replace);
  std::filesystem::rename(unfinished, path_);
}

void draw_until_settled(Viewer& viewer, const Monitor& monitor) {
  viewer.window.redraw_until_settled();
  while (true) {
    monitor.throw_if_cancelled();
    if (!viewer.window.wait()) continue;
    viewer.draw();
    for (const Toast& toast : viewer.toasts) {
      if (toast.message.level == Message::Level::error) throw Error("{}", toast.message.text);
    }
    if (viewer.settled() && !viewer.window.has_frames_due()) break;
    viewer.window.present();
  }
  for (const StepStatus& status : viewer.snapshot->steps) {
    if (!status.error.empty()) throw Error("{}", status.error);
  }
}

}  // namespace voxmill::internal::gui
