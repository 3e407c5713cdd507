#include <fmt/ranges.h>
#include <implot.h>

#include <algorithm>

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

// The readings that are compared: before and after if there is a result.
struct ReadoutColumn {
  std::string name;
  const Readings& readings;
  std::size_t channel;
  ImU32 tint;
};

std::vector<ReadoutColumn> columns_of(const Viewer& viewer) {
  std::vector<ReadoutColumn> columns;
  const auto add = [&](Shown source, ImU32 tint) {
    const auto& readings = viewer.gallery->readings[source];
    if (!readings) return;
    const auto channel = static_cast<std::size_t>(viewer.appearance.channel);
    columns.push_back({viewer.name_of(source), *readings,
                       std::min(channel, readings->summaries.size() - 1), tint});
  };
  const bool compared = viewer.snapshot->result.has_value();
  if (viewer.has_baseline()) add(viewer.baseline(), compared ? colour::muted : colour::accent);
  if (compared) add(Shown::result, colour::accent);
  return columns;
}

bool begin_table(const char* name, const std::vector<ReadoutColumn>& columns) {
  if (!ImGui::BeginTable(name, static_cast<int>(columns.size()) + 1,
                         ImGuiTableFlags_SizingStretchSame))
    return false;
  if (columns.size() == 1) return true;
  ImGui::TableNextColumn();
  for (const ReadoutColumn& column : columns) {
    ImGui::TableNextColumn();
    text(column.name, column.tint);
  }
  return true;
}

template <class Value>
void table_row(const char* name, const std::vector<ReadoutColumn>& columns, const Value& value) {
  ImGui::TableNextColumn();
  text(name, colour::muted);
  for (const ReadoutColumn& column : columns) {
    ImGui::TableNextColumn();
    text(value(column));
  }
}

bool section(const char* name, bool present) {
  ImGui::Dummy(px(0, 2));
  ImGui::AlignTextToFramePadding();
  bold(name);
  if (!present) return false;
  align_right(ImGui::GetFrameHeight());
  return icon_button(fmt::format("Remove {}", name).c_str(), Icon::close, "Remove it");
}

void draw_profile(const Viewer& viewer, const Ends& line, const std::vector<ReadoutColumn>& all) {
  std::vector<ReadoutColumn> columns;
  for (const ReadoutColumn& column : all) {
    if (!column.readings.profiles.empty()) columns.push_back(column);
  }
  const double extent = length(line.to - line.from);
  const auto profile = [](const ReadoutColumn& column) -> auto& {
    return column.readings.profiles[column.channel];
  };
  const auto gap = [&](const ReadoutColumn& column) {
    return extent / static_cast<double>(profile(column).size() - 1);
  };

  if (begin_plot("Profile", px(170), false)) {
    ImPlot::SetupAxes(viewer.length_unit().c_str(), nullptr, ImPlotAxisFlags_AutoFit,
                      ImPlotAxisFlags_AutoFit);
    for (const ReadoutColumn& column : columns) {
      const std::vector<float>& values = profile(column);
      ImPlot::SetNextLineStyle(ImColor(column.tint));
      ImPlot::PlotLine(column.name.c_str(), values.data(), static_cast<int>(values.size()),
                       gap(column));
      if (const auto width = width_at_half_maximum(values)) {
        const std::array x{width->left * gap(column), width->right * gap(column)};
        const std::array y{width->level, width->level};
        ImPlot::SetNextLineStyle(ImColor(colour::warning), px(1));
        ImPlot::PlotLine("width", x.data(), y.data(), 2);
      }
    }
    end_plot();
  }
  if (columns.empty() || !begin_table("line", columns)) return;
  table_row("Length", columns, [&](const ReadoutColumn&) { return viewer.length_text(extent); });
  table_row("FWHM", columns, [&](const ReadoutColumn& column) -> std::string {
    const auto width = width_at_half_maximum(profile(column));
    return width ? viewer.length_text((width->right - width->left) * gap(column)) : "no peak";
  });
  ImGui::EndTable();
  tooltip("The highest peak's full width, half way up from the line's lowest value");
}

void edit_box(Box& box, Extent extent) {
  for (int axis = 0; axis < 3; ++axis) {
    const std::string name = fmt::format("Box {}", "zyx"[axis]);
    label(fmt::format("{} from, to", "zyx"[axis]),
          "The first and the last voxel. Drag, or click to type.");
    int first = static_cast<int>(box.corner[axis]);
    int last = static_cast<int>(box.corner[axis] + box.extent[axis] - 1);
    const int end = static_cast<int>(extent[axis] - 1);
    ImGui::DragIntRange2(("##" + name).c_str(), &first, &last, 0.3F, 0, end);
    mark(name);
    box.corner[axis] = std::clamp(first, 0, end);
    box.extent[axis] = std::clamp<Index>(last, box.corner[axis], end) - box.corner[axis] + 1;
  }
}

void draw_box_statistics(const std::vector<ReadoutColumn>& columns) {
  if (columns.empty() || !begin_table("box", columns)) return;
  const auto row = [&](const char* name, auto member) {
    table_row(name, columns, [&](const ReadoutColumn& column) -> std::string {
      const auto& all = column.readings.in_box;
      if (all.empty() || all[column.channel].count == 0) return "–";
      return number(static_cast<double>(all[column.channel].*member));
    });
  };
  row("Voxels", &BoxStatistics::count);
  row("Mean", &BoxStatistics::mean);
  row("Std. dev.", &BoxStatistics::deviation);
  row("Minimum", &BoxStatistics::min);
  row("Maximum", &BoxStatistics::max);
  ImGui::EndTable();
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
    fact("Origin x, y, z", triple({origin[0], origin[1], origin[2]}, ", ") + unit);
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
  if (summary.not_finite > 0) fact("NaN or infinite", std::to_string(summary.not_finite));
}

void warn_if_reduced(const Viewer& viewer) {
  if (viewer.document()->reduced())
    wrapped("The values from before any step are those of the reduced copy.", colour::warning);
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

void draw_measurements(Viewer& viewer) {
  Camera& camera = viewer.camera;
  const std::vector<ReadoutColumn> columns = columns_of(viewer);
  warn_if_reduced(viewer);
  if (!columns.empty() && columns.back().readings.summaries.size() > 1) {
    label("Channel");
    int channel = static_cast<int>(columns.back().channel);
    if (combo("Measured channel", channel, shown_channel_names(columns.back().readings.geometry)))
      viewer.appearance.channel = channel;
  }
  if (section("Line", camera.line.has_value())) camera.line.reset();
  if (camera.line) {
    draw_profile(viewer, *camera.line, columns);
  } else {
    wrapped("Drag across a slice with the Line tool (L) for its profile, length and FWHM.");
  }
  if (section("Box", camera.box.has_value())) camera.box.reset();
  if (camera.box) {
    edit_box(*camera.box, camera.frame.shape.extent());
    draw_box_statistics(columns);
  } else {
    wrapped("Drag in a slice with the Box tool (R) for the statistics of what it holds.");
  }
}

void draw_info(Viewer& viewer) {
  const Document& document = *viewer.document();
  const std::vector<ReadoutColumn> columns = columns_of(viewer);
  if (document.is_blank() || viewer.snapshot->pinned) {
    for (const ReadoutColumn& column : columns) {
      heading(columns.size() > 1 ? column.name : "Result");
      draw_geometry(column.readings.geometry);
      draw_summary(column);
    }
    return;
  }
  heading("File");
  wrapped(from_anywhere(document.path).string(), colour::text);
  fact("Format", document.header.format);
  if (document.header.series > 1)
    fact("Series",
         fmt::format("{} of 0 to {}", document.series.value_or(0), document.header.series - 1));
  const DType dtype = document.volume.dtype();
  fact("Type", fmt::format("{}{}", name_of(document.header.stored),
                           dtype == document.header.stored ? "" : ", rescaled"));
  fact("In memory", to_string(document.volume.size()));
  draw_geometry(document.volume.geometry());
  if (!columns.empty()) draw_summary(columns[0]);
  warn_if_reduced(viewer);
  std::string spacing;
  label("Set voxel size");
  edit_text("Set voxel size", spacing, "0.3,0.1,0.1um");
  tooltip(
      "For a file that has none, or a wrong one: one length, or z,y,x. The file is not changed.");
  if (!spacing.empty()) viewer.set_voxel_size(spacing);
  if (columns.size() < 2) return;
  heading(viewer.snapshot->previewed ? "Result on the box" : "Result");
  draw_geometry(columns[1].readings.geometry);
  draw_summary(columns[1]);
}

std::string cursor_text(Viewer& viewer) {
  const Camera& camera = viewer.camera;
  if (!viewer.order.cursor || !camera.contains(*viewer.order.cursor)) return {};
  const Vec3 position = *viewer.order.cursor;
  const Point voxel = camera.voxel_at(position);
  std::string words = fmt::format("z {}   y {}   x {}", voxel.z, voxel.y, voxel.x);
  if (!camera.frame.unit.empty()) {
    const WorldVector world = camera.frame.world_position(Vec3(voxel));
    words += fmt::format("      at x {}, y {}, z {} {}", number(world[0]), number(world[1]),
                         number(world[2]), unit_symbol(camera.frame.unit));
  }
  for (const Shown source : all_sources) {
    const auto& readings = viewer.gallery->readings[source];
    if (!readings || readings->at_cursor.empty() || source == Shown::colouring) continue;
    if (source == Shown::input && viewer.document()->is_blank()) continue;
    if (source == Shown::result && viewer.snapshot->previewed && std::isnan(readings->at_cursor[0]))
      break;
    std::vector<std::string> values;
    for (const float value : readings->at_cursor) values.push_back(fmt::format("{:.6g}", value));
    const std::string name =
        viewer.snapshot->pinned
            ? viewer.name_of(source)
            : std::array{"before", "after", "difference", ""}.at(static_cast<int>(source));
    words += fmt::format("      {} {}",
                         viewer.snapshot->result && viewer.has_baseline() ? name : "value",
                         fmt::join(values, ", "));
  }
  return words;
}

}  // namespace voxmill::internal::gui
