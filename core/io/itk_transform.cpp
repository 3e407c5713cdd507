#include "io/itk_transform.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/text.hpp"

namespace voxmill::internal::io {
namespace {

// One "#Transform" of a file.
struct Listed {
  std::string_view type;
  std::string_view parameters;
  std::string_view fixed;
};

std::vector<Listed> transforms_in(std::string_view text) {
  std::vector<Listed> entries;
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t colon = line.find(':');
    if (line.starts_with('#') || colon == std::string_view::npos) continue;
    const std::string key = to_lower(trim(line.substr(0, colon)));
    const std::string_view value = trim(line.substr(colon + 1));
    if (key == "transform") entries.push_back({value});
    if (key == "parameters" && !entries.empty()) entries.back().parameters = value;
    if (key == "fixedparameters" && !entries.empty()) entries.back().fixed = value;
  }
  if (entries.empty()) {
    throw Error(
        "it is neither a transform in ITK's text format nor a volume. Save it as .tfm, or as a "
        "displacement field");
  }
  return entries;
}

std::vector<double> numbers_in(std::string_view text, std::string_view key, std::size_t count,
                               std::size_t optional = 0) {
  std::vector<double> numbers;
  for (const std::string_view word : words_of(text))
    numbers.push_back(parse_real(word).value_or(NAN));
  if (numbers.size() < count || numbers.size() > count + optional ||
      !std::ranges::all_of(numbers, [](double v) { return std::abs(v) < 1e30; }))
    throw Error("its {} must be {} numbers", key, count);
  numbers.resize(count + optional);
  return numbers;
}

WorldMap about_axis(std::size_t axis, double angle) {
  std::array<double, 4> quaternion{std::cos(angle / 2)};
  quaternion.at(1 + axis) = std::sin(angle / 2);
  return WorldMap::turning(quaternion);
}

WorldMap of_versor(const std::vector<double>& v) {
  const double rest = 1 - v[0] * v[0] - v[1] * v[1] - v[2] * v[2];
  return WorldMap::turning({std::sqrt(std::max(rest, 0.0)), v[0], v[1], v[2]});
}

WorldMap scaling(double x, double y, double z) { return {{{{x, 0, 0}, {0, y, 0}, {0, 0, z}}}}; }

// Nothing for a kind that is not known.
std::optional<WorldMap> affine_of(std::string_view kind, const Listed& entry) {
  std::vector<double> v;
  const auto is = [&](std::string_view name, std::size_t count) {
    if (kind == name) v = numbers_in(entry.parameters, "Parameters", count);
    return kind == name;
  };
  if (kind == "identity") return WorldMap();
  if (is("translation", 3)) return WorldMap{.offset = {v[0], v[1], v[2]}};
  // The centre; an Euler transform may then say that its order is z, y, x.
  const auto fixed = [&] { return numbers_in(entry.fixed, "FixedParameters", 3, 1); };
  WorldMap map;
  std::optional<std::size_t> shift = 3;
  if (is("affine", 12) || is("matrixoffset", 12)) {
    for (std::size_t i = 0; i < 9; ++i) map.rows.at(i / 3).at(i % 3) = v[i];
    shift = 9;
  } else if (is("euler3d", 6)) {
    const std::size_t first = fixed()[3] != 0 ? 0 : 1;
    map = about_axis(2, v[2]).after(
        about_axis(1 - first, v[1 - first]).after(about_axis(first, v[first])));
  } else if (is("versorrigid3d", 6)) {
    map = of_versor(v);
  } else if (is("similarity3d", 7)) {
    map = of_versor(v).after(scaling(v[6], v[6], v[6]));
  } else if (is("versor", 3) || is("scale", 3)) {
    map = kind == "scale" ? scaling(v[0], v[1], v[2]) : of_versor(v);
    shift.reset();
  } else {
    return std::nullopt;
  }
  if (shift) map.offset = {v[*shift], v[*shift + 1], v[*shift + 2]};
  const std::vector<double> centre = fixed();
  return map.about({centre[0], centre[1], centre[2]});
}

// The fixed parameters are the grid's size, origin, spacing and directions. A field lists its
// vectors one by one, and a spline lists all the x parts first.
Warp warp_of(const Listed& entry, bool is_spline) {
  const std::vector<double> grid = numbers_in(entry.fixed, "FixedParameters", 18);
  Extent sides;
  WorldMap to_world;
  for (std::size_t i = 0; i < 3; ++i) {
    if (!(grid[i] >= (is_spline ? 4 : 1) && grid[i] < 1e6)) throw Error("its grid is damaged");
    sides[static_cast<int>(2 - i)] = static_cast<Index>(grid[i]);
    to_world.offset.at(i) = grid[3 + i];
    for (std::size_t j = 0; j < 3; ++j)
      to_world.rows.at(i).at(j) = grid[9 + 3 * i + j] * grid[6 + j];
  }
  const Index count = sides.count();
  const std::vector<double> values = numbers_in(entry.parameters, "Parameters", 3 * count);
  const auto nodes = std::make_shared<Volume>(Geometry{Shape::of(sides, 3)}, DType::float32);
  for (Index i = 0; i < 3 * count; ++i)
    nodes->floats()[is_spline ? i : i % 3 * count + i / 3] = static_cast<float>(values[i]);
  return {nodes, to_world.inverse(), is_spline};
}

// "euler3d" for Euler3DTransform_double_3_3.
std::string kind_of(const Listed& entry) {
  const std::string type = to_lower(entry.type);
  return type.ends_with("_3_3") ? type.substr(0, type.find("transform")) : "";
}

Mapping mapping_of(const Listed& entry) {
  const std::string kind = kind_of(entry);
  if (const auto affine = affine_of(kind, entry)) return {*affine};
  if (kind == "displacementfield" || kind == "bspline")
    return {{}, warp_of(entry, kind == "bspline")};
  throw Error(
      "it holds a {:?}. Convert that to an AffineTransform in 3D or to a displacement field",
      entry.type.substr(0, 60));
}

Mapping after(const Mapping& second, const Mapping& first) {
  if (first.warp && second.warp)
    throw Error("it chains several warps. Convert them to one displacement field first");
  Mapping both{second.affine.after(first.affine), first.warp ? first.warp : second.warp};
  if (!both.warp) return both;
  if (second.warp) {
    both.warp->to_nodes = second.warp->to_nodes.after(first.affine);
    return both;
  }
  const std::span<const float> given = both.warp->nodes->floats();
  const auto turned = std::make_shared<Volume>(both.warp->nodes->geometry(), DType::float32);
  for (std::size_t i = 0, count = given.size() / 3; i < count; ++i) {
    const WorldVector shift =
        second.affine.turned({given[i], given[count + i], given[2 * count + i]});
    for (std::size_t c = 0; c < 3; ++c)
      turned->floats()[c * count + i] = static_cast<float>(shift.at(c));
  }
  both.warp->nodes = turned;
  return both;
}

std::string text_of(const WorldMap& map) {
  const auto& [a, b, c] = map.rows;
  return fmt::format(
      "Transform: AffineTransform_double_3_3\nParameters: {} {} {} {}\nFixedParameters: 0 0 0\n",
      fmt::join(a, " "), fmt::join(b, " "), fmt::join(c, " "), fmt::join(map.offset, " "));
}

std::string text_of(const Warp& warp) {
  std::string text = "Transform: DisplacementFieldTransform_double_3_3\nParameters:";
  const std::span<const float> parts = warp.nodes->floats();
  for (std::size_t i = 0; i < parts.size(); ++i)
    fmt::format_to(std::back_inserter(text), " {}", parts[i % 3 * (parts.size() / 3) + i / 3]);
  WorldMap grid = warp.to_nodes.inverse();
  auto& [a, b, c] = grid.rows;
  WorldVector spacing;
  for (std::size_t j = 0; j < 3; ++j) {
    spacing.at(j) = std::hypot(a.at(j), b.at(j), c.at(j));
    for (WorldVector& row : grid.rows) row.at(j) /= spacing.at(j);
  }
  const Extent sides = warp.nodes->extent();
  return text + fmt::format("\nFixedParameters: {} {} {} {} {} {} {} {}\n", sides.x, sides.y,
                            sides.z, fmt::join(grid.offset, " "), fmt::join(spacing, " "),
                            fmt::join(a, " "), fmt::join(b, " "), fmt::join(c, " "));
}

}  // namespace

std::string itk_text(const Transform& transform) {
  std::string text = "#Insight Transform File V1.0\n";
  for (Index number = 0; const auto& [affine, warp] : transform.series)
    text += fmt::format("#Transform {}\n{}", number++, warp ? text_of(*warp) : text_of(affine));
  return text;
}

Transform parse_itk(std::string_view text) {
  const std::vector<Listed> entries = transforms_in(text);
  Transform transform;
  if (kind_of(entries[0]) == "composite") {
    // The last in the list is applied first.
    for (const Listed& entry : entries | std::views::drop(1))
      transform.series[0] = after(transform.series[0], mapping_of(entry));
    return transform;
  }
  transform.series.clear();
  for (const Listed& entry : entries) transform.series.push_back(mapping_of(entry));
  return transform;
}

}  // namespace voxmill::internal::io
