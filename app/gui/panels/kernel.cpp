#include "ops/convolution/kernel.hpp"

#include <fmt/ranges.h>
#include <implot.h>

#include <algorithm>

#include "base/text.hpp"
#include "gui/panels/panels.hpp"
#include "gui/panels/viewport.hpp"

namespace voxmill::internal::gui {
namespace {

using Kind = KernelSource::Kind;

constexpr Index largest_grid = 7;

std::string starting_shape(const KernelShape& shape) {
  std::string text = shape.name;
  for (const Parameter& parameter : shape.parameters) {
    if (parameter.terms.is_required) text += ":" + parameter.default_text;
  }
  return text;
}

void edit_shape(std::string& text, KernelTexts& earlier) {
  const std::vector<KernelShape>& shapes = kernel_shapes();
  const std::vector<std::string_view> pieces = split(text, ':');
  std::vector<std::string> names(shapes.size());
  std::ranges::transform(shapes, names.begin(),
                         [](const auto& shape) { return title_of(shape.name); });
  int chosen =
      static_cast<int>(std::ranges::find(shapes, pieces[0], &KernelShape::name) - shapes.begin());
  label("Shape");
  earlier[std::string(pieces[0])] = text;
  if (combo("shape", chosen, names)) {
    text = earlier.emplace(shapes[chosen].name, starting_shape(shapes[chosen])).first->second;
    return;
  }
  const KernelShape& shape = shapes.at(chosen);
  std::vector<std::string> values(pieces.begin() + 1, pieces.end());
  values.resize(shape.parameters.size());
  const std::vector<std::string> before = values;
  for (std::size_t i = 0; i < values.size(); ++i) edit_parameter(shape.parameters[i], values[i]);
  if (values == before) return;
  // The values go by their places, so none can be left out before one that is given.
  while (!values.empty() && values.back().empty() &&
         !shape.parameters[values.size() - 1].terms.is_required)
    values.pop_back();
  text = shape.name;
  for (std::size_t i = 0; i < values.size(); ++i)
    text += ":" + (values[i].empty() ? shape.parameters[i].default_text : values[i]);
}

struct WeightGrid {
  Extent extent;
  std::vector<float> weights;

  float& at(Point p) { return weights[(p.z * extent.y + p.y) * extent.x + p.x]; }

  // Keeps what it can, around the same centre.
  WeightGrid resized(Extent sides) {
    WeightGrid grid{sides, std::vector<float>(static_cast<std::size_t>(sides.count()))};
    for (Index i = 0; i < sides.count(); ++i) {
      const Point p{i / (sides.y * sides.x), i / sides.x % sides.y, i % sides.x};
      const Point old = rounded(Vec3(p) - sides.centre() + extent.centre());
      if (clipped_to({old, {1, 1, 1}}, extent)) grid.weights[i] = at(old);
    }
    return grid;
  }

  std::string text() const {
    std::string words;
    for (Index i = 0; i < extent.count(); ++i) {
      if (i > 0 && i % extent.x == 0) words += i % (extent.y * extent.x) == 0 ? " |" : ";";
      words += fmt::format("{}{}", i > 0 ? " " : "", weights[i]);
    }
    return words;
  }
};

// Nothing if the text is wrong, which the step reports, or too large for a grid.
std::optional<WeightGrid> parse_grid(const std::string& text) {
  try {
    const VolumeArgument kernel = make_kernel({{"kernel", text}}, {Shape::of({2, 2, 2})}, {});
    const Extent extent = kernel->extent();
    if (std::max({extent.z, extent.y, extent.x}) > largest_grid) return std::nullopt;
    return WeightGrid{extent, {kernel->floats().begin(), kernel->floats().end()}};
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool edit_plane(WeightGrid& grid, Index z) {
  const auto columns = static_cast<float>(grid.extent.x);
  const float width = (ImGui::GetContentRegionAvail().x - px(2) * (columns - 1)) / columns;
  bool changed = false;
  ImGui::PushStyleVar(ImGuiStyleVar_ItemSpacing, px(2, 2));
  for (Index i = 0; i < grid.extent.y * grid.extent.x; ++i) {
    const Point p{z, i / grid.extent.x, i % grid.extent.x};
    if (p.x > 0) ImGui::SameLine();
    std::string typed = fmt::format("{}", grid.at(p));
    ImGui::SetNextItemWidth(width);
    ImGui::PushStyleColor(ImGuiCol_FrameBg,
                          p == grid.extent.centre() ? colour::chosen : colour::field);
    edit_text(fmt::format("weight {},{},{}", p.z, p.y, p.x), typed, {});
    ImGui::PopStyleColor();
    const auto weight = static_cast<float>(parse_real(typed).value_or(grid.at(p)));
    changed |= std::isfinite(weight) && std::exchange(grid.at(p), weight) != weight;
  }
  ImGui::PopStyleVar();
  ImGui::Dummy({});
  return changed;
}

void edit_weights(std::string& text) {
  std::optional<WeightGrid> grid = parse_grid(text);
  if (!grid) {
    label("Weights");
    edit_text("weights", text, "1 2 1; 2 4 2; 1 2 1");
    return;
  }
  Extent sides = grid->extent;
  const auto edit_side = [](const char* name, Index& side) {
    label(name);
    int chosen = side % 2 == 1 ? static_cast<int>(side / 2) : -1;
    const bool changed = segmented(name, chosen, {{"1"}, {"3"}, {"5"}, {"7"}}, -1);
    if (changed) side = 2 * chosen + 1;
    return changed;
  };
  if (edit_side("Side", sides.x)) sides.y = sides.x;
  edit_side("Planes", sides.z);
  bool changed = sides != grid->extent;
  if (changed) grid = grid->resized(sides);
  for (Index z = 0; z < sides.z; ++z) {
    if (sides.z > 1) gui::text(fmt::format("z = {}", z - sides.z / 2), colour::muted);
    changed |= edit_plane(*grid, z);
  }
  if (changed) text = grid->text();
}

void draw_thumbnails(Viewer& viewer, const PerAxis<Thumbnail>& pictures, int first_slot,
                     std::string_view help) {
  const float side = std::floor((ImGui::GetContentRegionAvail().x - 2 * px(4)) / 3);
  Index longest = 1;
  for (int normal = 0; normal < 3; ++normal)
    longest = std::max({longest, pictures[normal].width, pictures[normal].height});
  ImDrawList& list = *ImGui::GetWindowDrawList();
  for (int normal = 0; normal < 3; ++normal) {
    if (normal > 0) ImGui::SameLine(0, px(4));
    ImGui::Dummy({side, side});
    const Rect box = last_item();
    const Thumbnail& picture = pictures[normal];
    const ImVec2 half =
        ImVec2(static_cast<float>(picture.width), static_cast<float>(picture.height)) *
        (side / 2 / static_cast<float>(longest));
    list.AddRectFilled(box.min, box.max, colour::backdrop);
    list.AddImage(viewer.screen.presenter.thumbnail(first_slot + normal, picture),
                  box.centre() - half, box.centre() + half);
    draw_caption(box.min + px(4, 2), {0, 0}, std::array{"XY", "XZ", "YZ"}.at(normal));
    mark(fmt::format("Kernel picture {}", first_slot + normal));
    tooltip(help);
  }
}

}  // namespace

Choose edit_kernel(const Parameter& parameter, std::string& text, KernelTexts& earlier) {
  constexpr std::array kinds{Kind::shape, Kind::formula, Kind::weights, Kind::volume};
  Kind kind = kind_of_kernel(std::string(trim(text)));
  // A formula with a mistake in it reads as a file's name, but should stay where it was typed.
  int& last = *ImGui::GetStateStorage()->GetIntRef(ImGui::GetID("kind"), -1);
  if (kind == Kind::volume && last == 1) kind = Kind::formula;
  int chosen = static_cast<int>(std::ranges::find(kinds, kind) - kinds.begin());
  earlier[std::to_string(chosen)] = text;
  const bool switched =
      segmented("Kernel", chosen,
                {{"Shape", "A named shape, or a microscope's PSF"},
                 {"Formula", "Any formula in x, y, z and r, in voxels"},
                 {"Weights", "A small grid of typed weights"},
                 {"File", "A file or an earlier step, whose centre is index n/2"}},
                -1);
  last = chosen;
  kind = kinds.at(chosen);
  if (switched) {
    const std::array<std::string, 4> usual{parameter.terms.starting_text, "exp(-r/2)",
                                           "0 -1 0; -1 5 -1; 0 -1 0", ""};
    text = earlier.emplace(std::to_string(chosen), usual.at(chosen)).first->second;
  }
  if (kind == Kind::shape) edit_shape(text, earlier);
  if (kind == Kind::weights) edit_weights(text);
  if (kind == Kind::formula) {
    ImGui::SetNextItemWidth(-FLT_MIN);
    edit_text("formula", text, "exp(-r/2) * cos(x)");
  }
  if (kind != Kind::volume) return Choose::nothing;
  const Choose wish = edit_path(parameter.name, text, "a file or a step");
  return switched && text.empty() ? Choose::file : wish;
}

void draw_kernel_report(Viewer& viewer, const KernelReport& report) {
  const Extent extent = report.extent;
  text(fmt::format("Kernel: {} × {} × {}, sum {}", extent.z, extent.y, extent.x,
                   number(std::abs(report.sum) < 1e-6 ? 0 : report.sum)),
       colour::muted);
  draw_thumbnails(viewer, report.slices, 0,
                  "A slice through the kernel's centre, without its faint margins");
  text("Frequency response", colour::muted);
  draw_thumbnails(viewer, report.responses, 3,
                  "The gain over three decades, with zero frequency in the middle");
  if (!begin_plot("Gain", px(112), true)) return;
  ImPlot::SetupAxes("cycles per voxel", nullptr, 0, ImPlotAxisFlags_AutoFit);
  ImPlot::SetupAxisLimits(ImAxis_X1, 0, 0.52, ImPlotCond_Always);
  for (int axis = 0; axis < 3; ++axis) {
    const std::vector<float>& gain = report.gains[axis];
    ImPlot::SetNextLineStyle(ImColor(colour::axes.at(axis)));
    ImPlot::PlotLine(std::array{"z", "y", "x"}.at(axis), gain.data(), static_cast<int>(gain.size()),
                     0.5 / static_cast<double>(gain.size() - 1));
  }
  end_plot();
}

}  // namespace voxmill::internal::gui
