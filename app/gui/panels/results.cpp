#include <implot.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "gui/panels/panels.hpp"

namespace voxmill::internal::gui {
namespace {

constexpr std::size_t rows_in_view = 10;
// ImGui's limit.
constexpr std::size_t most_columns = 511;

// The window says which time point this is, and a single channel needs no number.
std::vector<const Column*> shown_columns(const Table& table) {
  std::vector<const Column*> shown;
  for (const Column& column : table.columns) {
    const bool is_one_value = table.size() == 0 || column[0] == column[table.size() - 1];
    const bool is_place = column.name == "time_point" || column.name == "channel";
    if (!(is_place && is_one_value) && shown.size() < most_columns) shown.push_back(&column);
  }
  // What the crosshair shows after a click matters least.
  std::ranges::stable_partition(shown, [](const Column* column) {
    return !column->name.starts_with("world_") && !column->name.ends_with("_min") &&
           !column->name.ends_with("_max");
  });
  return shown;
}

// One row reads best as a list of its columns.
void draw_row(const Table& table) {
  if (!ImGui::BeginTable("results", 2, ImGuiTableFlags_SizingStretchProp)) return;
  for (const Column* column : shown_columns(table)) {
    for (const auto& [words, tint] :
         {std::pair(column->name, colour::muted), {to_string((*column)[0], 6), colour::text}}) {
      ImGui::TableNextColumn();
      text(words, tint);
      tooltip(words);
    }
  }
  ImGui::EndTable();
  mark("Table");
}

// What is not a number goes last, either way.
void sort_rows(std::vector<std::size_t>& rows, const Column& column, bool descends) {
  std::visit(
      [&]<class T>(const std::vector<T>& cells) {
        std::ranges::stable_sort(rows, [&](std::size_t a, std::size_t b) {
          if constexpr (std::is_floating_point_v<T>) {
            if (std::isnan(cells[a]) || std::isnan(cells[b])) return !std::isnan(cells[a]);
          }
          return descends ? cells[b] < cells[a] : cells[a] < cells[b];
        });
      },
      column.cells);
}

void go_to(Session& session, const Table& table, std::size_t row) {
  const auto at = [&](const char* name) { return table.find(name)->number(row); };
  const auto [x, y, z] = WorldMap::of_grid(session.document().geometry())
                             .inverse()({at("world_x"), at("world_y"), at("world_z")});
  Camera& camera = session.presentation.camera;
  camera.go_to(frame_to_voxels(camera.frame, session.snapshot().input.value_or(Geometry()))
                   .inverse()
                   .point({z, y, x}));
}

void draw_headings(const std::vector<const Column*>& columns) {
  ImGui::TableSetupScrollFreeze(0, 1);
  for (const Column* column : columns) {
    const float width = std::max(ImGui::CalcTextSize(column->name.c_str()).x + px(22),
                                 ImGui::CalcTextSize("-0.0000").x);
    ImGui::TableSetupColumn(column->name.c_str(), ImGuiTableColumnFlags_WidthFixed, width);
  }
  ImGui::TableNextRow(ImGuiTableRowFlags_Headers);
  for (const Column* column : columns) {
    if (!ImGui::TableNextColumn()) continue;
    ImGui::TableHeader(column->name.c_str());
    mark("Column/" + column->name);
  }
}

void draw_rows(Viewer& viewer, const Table& table, const std::shared_ptr<const Results>& owner) {
  text(fmt::format(
           "{} rows{}", table.size(),
           table.kind == Table::Kind::places && table.size() > 0 ? "; click one to go there" : ""),
       colour::muted);
  const std::vector<const Column*> columns = shown_columns(table);
  const float line = ImGui::GetTextLineHeight() + 2 * ImGui::GetStyle().CellPadding.y;
  const float height = line * static_cast<float>(std::min(table.size(), rows_in_view) + 1) +
                       ImGui::GetStyle().ScrollbarSize + 2;
  Listing& listing = viewer.tools.listings[ImGui::GetID("rows")];
  if (table.size() == 0 || columns.empty() ||
      !ImGui::BeginTable("rows", static_cast<int>(columns.size()),
                         ImGuiTableFlags_Sortable | ImGuiTableFlags_SortTristate |
                             ImGuiTableFlags_ScrollX | ImGuiTableFlags_ScrollY |
                             ImGuiTableFlags_SizingFixedFit | ImGuiTableFlags_RowBg |
                             ImGuiTableFlags_NoSavedSettings,
                         {0, height}))
    return;
  draw_headings(columns);
  if (ImGuiTableSortSpecs& order = *ImGui::TableGetSortSpecs();
      std::exchange(order.SpecsDirty, false) || listing.of != owner) {
    listing = {owner, std::vector<std::size_t>(table.size()),
               listing.of == owner ? listing.chosen : std::nullopt};
    std::iota(listing.rows.begin(), listing.rows.end(), 0);
    if (order.SpecsCount > 0)
      sort_rows(listing.rows, *columns.at(order.Specs->ColumnIndex),
                order.Specs->SortDirection == ImGuiSortDirection_Descending);
  }
  ImGuiListClipper clipper;
  for (clipper.Begin(static_cast<int>(table.size())); clipper.Step();) {
    for (int place = clipper.DisplayStart; place < clipper.DisplayEnd; ++place) {
      const std::size_t row = listing.rows[place];
      ImGui::TableNextRow();
      ImGui::TableNextColumn();
      ImGui::PushID(place);
      if (ImGui::Selectable("##row", listing.chosen == row, ImGuiSelectableFlags_SpanAllColumns)) {
        listing.chosen = row;
        if (table.kind == Table::Kind::places) go_to(viewer.session, table, row);
      }
      mark(fmt::format("Row {}", place));
      ImGui::PopID();
      ImGui::SameLine(0, 0);
      for (const Column* column : columns) {
        if (column == columns[0] || ImGui::TableNextColumn()) text(to_string((*column)[row], 5));
      }
    }
  }
  ImGui::EndTable();
  mark("Table");
}

// A line for each column after the frequency, and for each channel, whose frequencies start afresh.
void draw_curves(const Table& table) {
  const Column* first = table.find("frequency");
  const auto& frequencies = std::get<std::vector<double>>(first->cells);
  const std::span curves(first + 1, table.columns.data() + table.columns.size());
  text(fmt::format("{} against frequency", curves.size() == 1 ? curves[0].name : "Curves"),
       colour::muted);
  if (!begin_plot("Curves", px(150), curves.size() > 1)) return;
  ImPlot::SetupAxisLimits(ImAxis_X1, 0, std::max(std::ranges::max(frequencies), 1e-30),
                          ImPlotCond_Always);
  ImPlot::SetupAxisLimits(ImAxis_Y1, -0.1, 1.05, ImPlotCond_Always);
  const std::array levels{0.143, 0.5};
  ImPlot::SetNextLineStyle(ImColor(colour::muted));
  ImPlot::PlotInfLines("##levels", levels.data(), 2, ImPlotInfLinesFlags_Horizontal);
  for (const Column& curve : curves) {
    for (auto start = frequencies.begin(); start != frequencies.end();) {
      const auto end = std::is_sorted_until(start, frequencies.end());
      ImPlot::SetNextLineStyle(ImColor(&curve == curves.data() ? colour::accent : colour::warning));
      ImPlot::PlotLine(curve.name.c_str(), &*start,
                       &std::get<std::vector<double>>(curve.cells)[start - frequencies.begin()],
                       static_cast<int>(end - start));
      start = end;
    }
  }
  end_plot();
}

}  // namespace

void draw_results(Viewer& viewer, const OperationType& type,
                  const std::shared_ptr<const Results>& results) {
  for (const Value& value : results->values) {
    const auto* table = std::get_if<Table>(&value);
    if (table == nullptr || table->columns.empty()) continue;
    ImGui::PushID(static_cast<int>(&value - results->values.data()));
    if (table->kind == Table::Kind::curves) {
      draw_curves(*table);
    } else if (table->size() == 1 && table->kind == Table::Kind::plain) {
      draw_row(*table);
    } else {
      draw_rows(viewer, *table, results);
    }
    ImGui::PopID();
  }
  bool is_first = true;
  for (std::size_t output = 0; output < results->values.size(); ++output) {
    if (type.kind_of(output) == ValueKind::volume || type.carries_on) continue;
    const std::string name = fmt::format(
        "Save {}", output == 0 ? name_of(type.gives) : type.further_outputs[output - 1].name);
    if (!std::exchange(is_first, false)) ImGui::SameLine(0, px(16));
    if (ImGui::TextLink((name + "…").c_str())) {
      viewer.dialogs.choice.value = {results, &results->values[output]};
      show_dialog(viewer, Dialog::save_value);
    }
    mark(name);
  }
}

}  // namespace voxmill::internal::gui
