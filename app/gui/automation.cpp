#include "gui/automation.hpp"

#include <fstream>
#include <nlohmann/json.hpp>

#include "gui/panels/panels.hpp"
#include "io/value_files.hpp"
#include "live/session/marks.hpp"

namespace voxmill::internal::gui {
namespace {

using nlohmann::json;

json list_of(Vec3 v) { return {v.z, v.y, v.x}; }

json describe_steps(const Viewer& viewer) {
  json steps = json::array();
  if (!viewer.session.has_volume()) return steps;
  for (const Step& step : viewer.session.layer().steps) {
    json entry{{"op", step.operation}, {"state", "off"}, {"arguments", json::object()}};
    for (const auto& [name, argument] : step.arguments) entry["arguments"][name] = argument.text;
    if (const StepStatus* status = viewer.session.snapshot().status_of(step.id)) {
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
  const Session& session = viewer.session;
  const auto& marks = session.history.work.marks;
  const auto mark = std::ranges::find(marks, session.presentation.selected_mark, &Mark::id);
  const Readings* readings =
      session.has_volume() ? session.gallery().readings_of(viewer.comparison().first) : nullptr;
  if (readings == nullptr || mark == marks.end()) return measured;
  const Geometry& frame = viewer.camera().frame;
  if (mark->kind == Mark::Kind::line && !readings->profiles.empty()) {
    const std::vector<float>& profile = readings->profiles[0];
    const double extent = measured["length"] = amount_of(*mark, frame);
    if (const auto width = width_at_half_maximum(profile))
      measured["fwhm"] =
          (width->right - width->left) * extent / static_cast<double>(profile.size() - 1);
  }
  if (const auto box = mark->kind == Mark::Kind::box ? box_of(*mark, frame, frame) : std::nullopt) {
    measured["corner"] = list_of(box->corner);
    measured["extent"] = list_of(box->extent);
  }
  if (readings->in_boxes.contains(mark->id))
    measured["mean"] = readings->in_boxes.at(mark->id).at(0).mean;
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
  const bool laid_out = !viewer.screen.window.has_frames_due();
  json state{{"frame", ++frames_},
             {"pings", pings_},
             {"laid_out", laid_out},
             {"settled", laid_out && viewer.session.settled()},
             {"file", viewer.session.has_volume() ? viewer.session.document().path.string() : ""},
             {"task", viewer.session.tasks().empty() ? "" : viewer.session.tasks()[0].second->task},
             {"layers", json::array()},
             {"dialog", viewer.dialogs.open != Dialog::none},
             {"crosshair", list_of(viewer.camera().voxel_at(viewer.camera().crosshair))},
             {"time", viewer.session.presentation.time_point},
             {"cursor", cursor_text(viewer)},
             {"steps", describe_steps(viewer)},
             {"measured", describe_measurements(viewer)},
             {"messages", json::array()}};
  for (const WorkLayer& layer : viewer.session.history.work.layers)
    state["layers"].push_back(layer.name);
  for (const Toast& toast : viewer.toasts) state["messages"].push_back(toast.message.text);
  for (const auto& [name, where] : std::exchange(marks_, {}))
    state["widgets"][name] = {where.min.x, where.min.y, where.max.x, where.max.y};
  const std::string unfinished = path_ + ".part";
  std::ofstream(unfinished) << state.dump(-1, ' ', false, json::error_handler_t::replace);
  std::filesystem::rename(unfinished, path_);
}

void draw_until_settled(Viewer& viewer, const Monitor& monitor) {
  viewer.screen.window.redraw_until_settled();
  while (true) {
    monitor.throw_if_cancelled();
    if (!viewer.screen.window.wait()) continue;
    viewer.draw();
    for (const Toast& toast : viewer.toasts) {
      if (toast.message.level == Message::Level::error) throw Error("{}", toast.message.text);
    }
    if (viewer.session.settled() && !viewer.screen.window.has_frames_due()) break;
    viewer.screen.window.present();
  }
  viewer.session.throw_if_failed();
}

}  // namespace voxmill::internal::gui
