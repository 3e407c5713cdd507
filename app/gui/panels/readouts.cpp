#include <fmt/ranges.h>
#include <implot.h>

#include <algorithm>

#include "batch/flags/read_flags.hpp"
#include "gui/panels/panels.hpp"
#include "io/names.hpp"

namespace voxmill::internal::gui {
namespace {

void fact(std::string_view name, const std::string& value) {
  ImGui::PushStyleVarY(ImGuiStyleVar_FramePadding, 0);
  label(name);
  wrapped(value, colour::text);
  ImGui::PopStyleVar();
}

std::string triple(Vec3 v, const char* between) {
  return number(v.z) + between + number(v.y) + between + number(v.x);
}

void draw_geometry(const Geometry& geometry) {
  fact("Size z, y, x", triple(geometry.shape.extent(), " × "));
  const std::string unit = geometry.unit.empty() ? "" : " " + unit_symbol(geometry.unit);
  std::vector<std::string> spacing;
  for (int axis = 0; axis < 3; ++axis) {
    const auto size = geometry.spacing[axis];
    spacing.push_back(size ? number(*size) : "?");
  }
  const bool known = geometry.spacing.z || geometry.spacing.y || geometry.spacing.x;
  fact("Voxel", known ? fmt::format("{}{}", fmt::join(spacing, " × "), unit) : "not given");
  if (geometry.calibrated()) fact("Field of view", triple(size_of_frame(geometry), " × ") + unit);
  const WorldVector& origin = geometry.origin;
  if (origin != WorldVector{})
    fact("Origin x, y, z", triple({origin[0], origin[1], origin[2]}, ", ") + unit +
                               (is_anatomical(geometry) ? ", LPS" : ""));
  if (is_anatomical(geometry)) {
    const auto towards = [&](int axis) { return anatomical_letter(geometry, Vec3::along(axis)); };
    fact("Axes towards", fmt::format("z {}, y {}, x {}", towards(0), towards(1), towards(2)));
  }
  if (geometry.shape.c > 1)
    fact("Channels", geometry.vector_field
                         ? "a vector field"
                         : fmt::format("{}", fmt::join(shown_channel_names(geometry), ", ")));
  if (geometry.shape.t > 1) fact("Time points", std::to_string(geometry.shape.t));
  if (geometry.seconds_per_time_point)
    fact("Time step", number(*geometry.seconds_per_time_point) + " s");
  if (geometry.acquisition.has_optics()) wrapped(optics_text(geometry.acquisition));
}

void draw_summary(const ReadoutColumn& column) {
  const Summary& summary = column.readings.summaries[column.channel];
  const Geometry& geometry = column.readings.geometry;
  if (geometry.shape.c > 1 || geometry.shape.t > 1)
    fact("Values of",
         shown_channel_names(geometry)[column.channel] + (geometry.shape.t > 1 ? ", now" : ""));
  const Index finite = geometry.shape.extent().count() - summary.not_finite;
  if (finite > 0) {
    fact("Range", number(summary.min) + " to " + number(summary.max));
    fact("Mean", number(summary.sum() / static_cast<double>(finite)));
  }
  if (column.readings.summaries.is_coarse) wrapped("Those are of a coarser copy.", colour::warning);
  if (summary.not_finite > 0) fact("NaN or infinite", std::to_string(summary.not_finite));
}

void draw_file(Viewer& viewer) {
  const Document& document = viewer.session.document();
  heading("File");
  wrapped(from_anywhere(document.path).string(), colour::text);
  fact("Format", document.header.format);
  if (document.header.series > 1)
    fact("Series",
         fmt::format("{} of 0 to {}", configured<ReadFlags>(document.reading).series.value_or(0),
                     document.header.series - 1));
  if (document.header.levels > 1) fact("Levels", std::to_string(document.header.levels));
  fact("Type", fmt::format("{}{}", name_of(document.header.stored),
                           document.header.rescaled ? ", rescaled" : ""));
  fact("Voxels", to_string(document.size_of_time_point() * document.geometry().shape.t) +
                     (document.lazy ? ", read as needed" : ""));
  draw_geometry(viewer.session.snapshot().input.value_or(Geometry()));
  if (const Readings* readings =
          viewer.session.gallery().readings_of({viewer.session.layer().id, Shown::input}))
    draw_summary(
        {"", *readings,
         std::min<std::size_t>(viewer.appearance().channel, readings->summaries.size() - 1), 0});
  std::string spacing;
  label("Set voxel size");
  edit_text("Set voxel size", spacing, "0.3,0.1,0.1um");
  tooltip(
      "For a file that has none, or a wrong one: one length, or z,y,x. The file is not changed.");
  if (!spacing.empty()) set_voxel_size(viewer, spacing);
  Arguments& reading = viewer.session.layer().reading;
  bool are_labels = reading.contains("labels");
  if (document.geometry().labels && !document.reading.contains("labels")) return;
  if (!checkbox("The values are labels", are_labels,
                "Each numbers an object, which the brush can correct"))
    return;
  reading["labels"] = "true";
  if (!are_labels) reading.erase("labels");
}

std::string values_text(const Measured<float>& values) {
  std::vector<std::string> words;
  for (const float value : values) words.push_back(fmt::format("{:.6g}", value));
  return fmt::format("{}{}", values.is_coarse ? "about " : "", fmt::join(words, ", "));
}

}  // namespace

bool begin_plot(const char* name, float height, bool legend) {
  ImGui::PushFont(nullptr, 14);
  const ImPlotFlags flags = ImPlotFlags_NoTitle | ImPlotFlags_NoInputs | ImPlotFlags_NoMouseText |
                            ImPlotFlags_NoFrame | (legend ? 0 : ImPlotFlags_NoLegend);
  const ImVec2 corner = ImGui::GetCursorScreenPos();
  mark(name, {corner, corner + ImVec2(ImGui::GetContentRegionAvail().x, height)});
  if (!ImPlot::BeginPlot(name, {-1, height}, flags)) {
    ImGui::PopFont();
    return false;
  }
  if (legend) ImPlot::SetupLegend(ImPlotLocation_NorthEast, ImPlotLegendFlags_Horizontal);
  return true;
}

void end_plot() {
  ImPlot::EndPlot();
  ImGui::PopFont();
}

std::vector<ReadoutColumn> columns_of(const Viewer& viewer) {
  const Comparison comparison = viewer.comparison();
  std::vector<ReadoutColumn> columns;
  const auto add = [&](SourceId source, ImU32 tint) {
    const Readings* readings = viewer.session.gallery().readings_of(source);
    if (readings == nullptr) return;
    const auto channel = static_cast<std::size_t>(viewer.appearance().channel);
    columns.push_back({comparison.name_of(source), *readings,
                       std::min(channel, readings->summaries.size() - 1), tint});
  };
  if (comparison.has_two()) add(comparison.before, colour::muted);
  add(comparison.after, colour::accent);
  return columns;
}

void draw_info(Viewer& viewer) {
  const Session& session = viewer.session;
  if (!session.document().is_blank()) draw_file(viewer);
  const Snapshot& snapshot = session.snapshot();
  for (const Shown shown : {Shown::pinned, Shown::result}) {
    const Readings* readings = session.gallery().readings_of({session.layer().id, shown});
    if (readings == nullptr) continue;
    const char* result = snapshot.coverage == Coverage::box ? "Result on the box" : "Result";
    heading(shown == Shown::result ? result
                                   : viewer.comparison().name_of({session.layer().id, shown}));
    const bool is_streamed = snapshot.coverage == Coverage::streamed;
    draw_geometry(is_streamed ? snapshot.result.value_or(readings->geometry) : readings->geometry);
    if (!is_streamed)
      draw_summary(
          {"", *readings,
           std::min<std::size_t>(viewer.appearance().channel, readings->summaries.size() - 1), 0});
  }
}

std::string cursor_text(Viewer& viewer) {
  const Camera& camera = viewer.camera();
  const Session& session = viewer.session;
  if (!viewer.order.cursor || !session.has_volume() || !camera.contains(*viewer.order.cursor))
    return {};
  const Point voxel = camera.voxel_at(*viewer.order.cursor);
  std::string words = fmt::format("z {}   y {}   x {}", voxel.z, voxel.y, voxel.x);
  if (!camera.frame.unit.empty()) {
    const WorldVector world = camera.frame.world_position(Vec3(voxel));
    words += fmt::format("      at x {}, y {}, z {} {}{}", number(world[0]), number(world[1]),
                         number(world[2]), unit_symbol(camera.frame.unit),
                         is_anatomical(camera.frame) ? " (LPS)" : "");
  }
  const Comparison comparison(session);
  std::vector<SourceId> sources;
  if (comparison.has_two()) sources.push_back(comparison.before);
  sources.push_back(comparison.after);
  if (comparison.subtracted) sources.push_back(comparison.first);
  for (const WorkLayer& layer : session.history.work.layers) {
    if (layer.visible && layer.id != comparison.after.layer &&
        layer.id != comparison.before.layer && session.is_volume(layer.id))
      sources.push_back(shown_of(session, layer.id));
  }
  for (const SourceId source : sources) {
    const Readings* readings = session.gallery().readings_of(source);
    if (readings == nullptr || readings->at_cursor.empty()) continue;
    if (std::isnan(readings->at_cursor[0]) && (sources.size() > 1)) continue;
    std::string name = sources.size() == 1 ? "value" : comparison.name_of(source);
    if (!comparison.has_two() && source == comparison.after && sources.size() > 1)
      name = session.layer().name;
    if (comparison.has_two() && source.layer == comparison.before.layer &&
        source.layer == comparison.after.layer && !session.snapshot().pinned)
      name = std::array{"before", "after", "", "difference"}.at(
          static_cast<std::size_t>(source.shown));
    words += fmt::format("      {} {}", name, values_text(readings->at_cursor));
  }
  return words;
}

}  // namespace voxmill::internal::gui
