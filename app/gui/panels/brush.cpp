#include <algorithm>

#include "base/text.hpp"
#include "gui/panels/panels.hpp"

// The brush paints into the state of a running step, or into labels by way of a step that lists its
// strokes.

namespace voxmill::internal::gui {
namespace {

constexpr auto painting = "paint";

const Readings* shown_labels(const Session& session) {
  const Readings* readings =
      session.gallery().readings_of(shown_of(session, session.presentation.active_layer));
  return readings != nullptr && readings->geometry.labels ? readings : nullptr;
}

// The one after the last step that changes the volume.
Step& painting_step(Session& session) {
  Steps& steps = session.layer().steps;
  const auto last = std::ranges::find_if(steps.rbegin(), steps.rend(), [](const Step& step) {
    return step.enabled && operation_named(step.operation).gives == ValueKind::volume;
  });
  if (last != steps.rend() && is_painting(*last)) return *last;
  const auto place = last.base() - steps.begin();
  session.add_step({{painting, {}}});
  std::rotate(steps.begin() + place, steps.end() - 1, steps.end());
  return steps[place];
}

// The layer may be shown elsewhere than where its steps take it to be.
Affine frame_to_own_voxels(const Session& session) {
  return frame_to_voxels(session.presentation.camera.frame,
                         session.snapshot().input.value_or(Geometry()));
}

void add_to_strokes(Viewer& viewer, bool begins, int pane, Vec3 position) {
  Session& session = viewer.session;
  const Brush& brush = viewer.tools.brush;
  const Geometry& own = session.document().geometry();
  const Affine to_voxels = frame_to_own_voxels(session);
  std::string& strokes = painting_step(session).arguments["strokes"].text;
  if (begins) {
    const Geometry& labels = shown_labels(session)->geometry;
    const Vec3 normal = frame_to_voxels(viewer.camera().frame, labels)
                            .direction(viewer.camera().basis(pane).forward);
    // The radius counts the frame's voxels.
    const double voxel = viewer.camera().frame.voxel_size().x * own.voxel_size().x /
                         length(to_voxels.inverse().columns.x);
    strokes += fmt::format(
        "{}{} {:.6g} {} {}", strokes.empty() ? "" : "; ", std::llround(brush.value),
        brush.radius * voxel,
        brush.is_ball ? "ball" : std::string(1, "zyx"[main_axis(normal * labels.voxel_size())]),
        std::min(session.presentation.time_point, labels.shape.t - 1));
  }
  const auto [x, y, z] = own.world_position(to_voxels.point(position));
  strokes += fmt::format(" {:.8g},{:.8g},{:.8g}", x, y, z);
}

void edit_value(const char* name, double& value) {
  const std::string shown = fmt::format("{:.9g}", value);
  std::string typed = shown;
  edit_text(name, typed, {});
  const auto given = parse_real(typed);
  if (typed != shown && given && std::abs(*given) < 1e38) value = *given;
}

void edit_radius(Brush& brush) {
  label("Radius");
  slider("Brush radius", brush.radius, 0.5, 64, "%.1f voxels", ImGuiSliderFlags_Logarithmic);
}

}  // namespace

bool is_painting(const RecipeStep& step) { return step.operation == painting; }

const StepStatus* brushed_step(const Viewer& viewer) {
  const Snapshot& snapshot = viewer.session.snapshot();
  const auto has_fields = [](const StepStatus& status) { return !status.fields.empty(); };
  const StepStatus* selected = snapshot.status_of(viewer.session.selected_step);
  if (selected != nullptr && has_fields(*selected)) return selected;
  const auto first = std::ranges::find_if(snapshot.steps, has_fields);
  return first == snapshot.steps.end() || shown_labels(viewer.session) != nullptr ? nullptr
                                                                                  : &*first;
}

bool can_paint(const Viewer& viewer) {
  return brushed_step(viewer) != nullptr || shown_labels(viewer.session) != nullptr;
}

void take_up_brush(Viewer& viewer) {
  const StepStatus* step = brushed_step(viewer);
  viewer.session.selected_step = step != nullptr ? step->id : painting_step(viewer.session).id;
}

void paint_to(Viewer& viewer, Drag& drag, int pane, Vec3 position) {
  Session& session = viewer.session;
  Brush& brush = viewer.tools.brush;
  if (const StepStatus* step = brushed_step(viewer)) {
    const StateField& field = step->fields[viewer.appearance().brush_field % step->fields.size()];
    const Geometry& own = session.document().geometry();
    const auto placed = [&](Vec3 place) {
      return frame_to_own_voxels(session).point(place) * own.voxel_size();
    };
    const Vec3 from = std::exchange(drag.last, position).value_or(position);
    session.worker().paint(step->id,
                           {own, placed(from), placed(position), field, brush.radius, brush.value});
    session.note_steered();
    return;
  }
  const Readings* labels = shown_labels(session);
  if (labels == nullptr) return;
  if (ImGui::GetIO().KeyCtrl) {
    if (!labels->at_cursor.empty() && labels->at_cursor[0] >= 0) brush.value = labels->at_cursor[0];
    return;
  }
  if (drag.last && length(position - *drag.last) < 0.3 * viewer.camera().frame.voxel_size().x)
    return;
  add_to_strokes(viewer, !std::exchange(drag.last, position), pane, position);
}

void edit_field_brush(Viewer& viewer, const StepStatus& status) {
  std::vector<std::string> names(status.fields.size());
  std::ranges::transform(status.fields, names.begin(), &StateField::name);
  int& field = viewer.appearance().brush_field;
  field %= static_cast<int>(names.size());
  ImGui::Separator();
  label("Brush");
  combo("Brush field", field, names);
  const bool pushes = status.fields[field].is_vector;
  label(pushes ? "Push" : "Value", pushes ? "What a stroke adds along its way" : "What it paints");
  edit_value("Brush value", viewer.tools.brush.value);
  edit_radius(viewer.tools.brush);
}

void edit_label_brush(Viewer& viewer, Step& step) {
  Brush& brush = viewer.tools.brush;
  label("Label", "Ctrl+click in a slice takes the one that is there");
  edit_value("Brush label", brush.value);
  brush.value = std::clamp(std::round(brush.value), 0.0, (1 << 24) - 1.0);
  label("");
  const ImVec2 half((ImGui::GetContentRegionAvail().x - ImGui::GetStyle().ItemSpacing.x) / 2, 0);
  const Readings* labels = shown_labels(viewer.session);
  ImGui::BeginDisabled(labels == nullptr || viewer.session.snapshot().coverage != Coverage::whole);
  if (button("New", "One more than the highest at this time point", half) && labels != nullptr)
    brush.value = labels->summaries[0].max + 1;
  ImGui::EndDisabled();
  ImGui::SameLine();
  if (button("Erase", "Paint the background", half, brush.value == 0)) brush.value = 0;
  edit_radius(brush);
  label("Reach");
  segmented("Reach", brush.is_ball,
            {{"Slice", "Only the slice that is drawn in"}, {"Ball", "As deep as it is wide"}}, -1);
  const auto strokes = step.arguments.find("strokes");
  const auto count =
      strokes == step.arguments.end() ? 0 : std::ranges::count(strokes->second.text, ';') + 1;
  wrapped(count == 0 ? "Draw in a slice with the Brush (D)."
                     : fmt::format("Strokes: {}. Ctrl+Z takes one back.", count));
}

}  // namespace voxmill::internal::gui
