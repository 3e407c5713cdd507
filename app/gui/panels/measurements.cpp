#include <implot.h>

#include <algorithm>

#include "gui/panels/panels.hpp"
#include "live/session/marks.hpp"

namespace voxmill::internal::gui {
namespace {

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

void warn_if_coarse(bool is_coarse) {
  if (is_coarse)
    wrapped("These are of a coarser copy. A smaller mark is measured at the full resolution.",
            colour::warning);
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
  warn_if_coarse(columns.back().readings.profiles.is_coarse);
}

void edit_box(Mark& mark, const Camera& camera) {
  const auto [low, high] = ends_of(mark, camera.frame);
  const Vec3 inward = Vec3(camera.frame.voxel_size()) * 0.01;
  Box box;
  bool changed = false;
  for (int axis = 0; axis < 3; ++axis) {
    const std::string name = fmt::format("Box {}", "zyx"[axis]);
    label(fmt::format("{} from, to", "zyx"[axis]),
          "The first and the last voxel. Drag, or click to type.");
    auto first = static_cast<int>(camera.voxel_at(low + inward)[axis]);
    auto last = static_cast<int>(camera.voxel_at(high - inward)[axis]);
    const auto [least, most] = camera.slices_along(axis);
    changed |= ImGui::DragIntRange2(("##" + name).c_str(), &first, &last, 0.3F,
                                    static_cast<int>(least), static_cast<int>(most));
    gui::mark(name);
    box.corner[axis] = std::clamp<Index>(first, least, most);
    box.extent[axis] = std::clamp<Index>(last, box.corner[axis], most) - box.corner[axis] + 1;
  }
  if (changed) mark.places = corners_of(box, camera.frame);
}

void draw_box_statistics(const std::vector<ReadoutColumn>& columns, int box) {
  if (columns.empty() || !begin_table("box", columns)) return;
  bool is_coarse = false;
  const auto row = [&](const char* name, auto member) {
    table_row(name, columns, [&](const ReadoutColumn& column) -> std::string {
      if (!column.readings.in_boxes.contains(box)) return "–";
      const auto& all = column.readings.in_boxes.at(box);
      is_coarse |= all.is_coarse;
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
  warn_if_coarse(is_coarse);
}

void draw_list(Viewer& viewer) {
  std::vector<Mark>& marks = viewer.session.history.work.marks;
  int& selected = viewer.session.presentation.selected_mark;
  const float side = ImGui::GetFrameHeight();
  int removed = 0;
  ImGui::PushStyleVarY(ImGuiStyleVar_ItemSpacing, 0);
  ImGui::BeginChild("marks", {0, std::min(static_cast<float>(marks.size()), 6.5F) * side});
  for (const Mark& one : marks) {
    ImGui::PushID(one.id);
    if (ImGui::InvisibleButton("row",
                               {std::max(ImGui::GetContentRegionAvail().x - side, 1.0F), side})) {
      selected = one.id;
      const auto [from, to] = ends_of(one, viewer.camera().frame);
      viewer.camera().go_to((from + to) * 0.5);
    }
    mark("Mark " + one.name);
    const Rect box = last_item();
    ImDrawList& list = *ImGui::GetWindowDrawList();
    if (one.id == selected || ImGui::IsItemHovered())
      list.AddRectFilled(box.min, box.max, one.id == selected ? colour::field : colour::card,
                         px(4));
    const ImVec2 padding = ImGui::GetStyle().FramePadding;
    const std::string amount = amount_text(viewer, one);
    const float width = ImGui::CalcTextSize(amount.c_str()).x;
    list.AddText(box.min + padding, colour::text,
                 fitted(one.name, box.size().x - width - 3 * padding.x).c_str());
    list.AddText({box.max.x - width - padding.x, box.min.y + padding.y}, colour::muted,
                 amount.c_str());
    ImGui::SameLine(0, 0);
    if (icon_button(("Remove " + one.name).c_str(), Icon::close, "Remove it")) removed = one.id;
    ImGui::PopID();
  }
  ImGui::EndChild();
  ImGui::PopStyleVar();
  ImGui::Dummy({});
  std::erase_if(marks, [&](const Mark& one) { return one.id == removed; });
}

}  // namespace

std::string amount_text(const Viewer& viewer, const Mark& mark) {
  const double amount = amount_of(mark, viewer.camera().frame);
  if (std::isnan(amount)) return "…";
  if (mark.kind == Mark::Kind::angle) return fmt::format("{:.1f}°", amount);
  return viewer.length_text(amount) +
         (mark.kind == Mark::Kind::box && viewer.length_unit() != "voxels" ? "³" : "");
}

void draw_measurements(Viewer& viewer) {
  Work& work = viewer.session.history.work;
  if (work.marks.empty()) {
    ImGui::Dummy(px(0, 2));
    wrapped(
        "Drag in a slice with the Line tool (L) for its length, profile and FWHM, or with the Box "
        "tool (R) for the "
        "statistics of what it holds. With the Angle tool (G), click an end, the vertex and the "
        "other end.");
    return;
  }
  draw_list(viewer);
  if (button("Export the list…", "As CSV, with the values of the active layer in each box",
             {-FLT_MIN, 0}))
    show_dialog(viewer, Dialog::save_marks);
  Mark* selected = work.find_mark(viewer.session.presentation.selected_mark);
  if (selected == nullptr) return;
  label("Name");
  edit_text("Name of the mark", selected->name, {});
  const std::vector<ReadoutColumn> columns = columns_of(viewer);
  if (!columns.empty() && columns.back().readings.summaries.size() > 1) {
    label("Channel");
    int channel = static_cast<int>(columns.back().channel);
    if (combo("Measured channel", channel, shown_channel_names(columns.back().readings.geometry)))
      viewer.appearance().channel = channel;
  }
  if (selected->kind == Mark::Kind::line)
    draw_profile(viewer, ends_of(*selected, viewer.camera().frame), columns);
  if (selected->kind != Mark::Kind::box) return;
  edit_box(*selected, viewer.camera());
  draw_box_statistics(columns, selected->id);
}

}  // namespace voxmill::internal::gui
