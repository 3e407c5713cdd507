#include "io/formats/nrrd/axes.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "io/calibration.hpp"
#include "io/unicode.hpp"

namespace voxmill::internal::io {
namespace {

struct Axis {
  Index size = 1;
  // In lower case; empty if unknown.
  std::string kind{};
  std::string label{};
  std::string unit{};
  std::vector<double> direction{};
  double spacing = NAN;
  double first_position = NAN;
  char letter = 0;
};

// "(1,0,0) none (0, 2, 0)", where none gives an empty vector.
std::vector<std::vector<double>> read_vectors(const Fields& fields, std::string_view name,
                                              std::size_t count) {
  std::vector<std::vector<double>> vectors;
  const auto reject = [&] {
    fields.reject(name, fmt::format("{} vectors such as (0.5,0,0), or none", count));
  };
  for (std::string_view rest = fields.text(name); !rest.empty(); rest = trim(rest)) {
    std::vector<double>& vector = vectors.emplace_back();
    if (to_lower(rest.substr(0, 4)) == "none") {
      rest.remove_prefix(4);
      continue;
    }
    const std::size_t close = rest.find(')');
    if (!rest.starts_with('(') || close == std::string_view::npos) reject();
    for (const std::string_view item : split(rest.substr(1, close - 1), ',')) {
      const auto number = parse_real(item);
      if (!number) reject();
      vector.push_back(number.value_or(0));
    }
    if (std::isnan(vector.front())) vector.clear();
    rest.remove_prefix(close + 1);
  }
  if (fields.has(name) && vectors.size() != count) reject();
  vectors.resize(count);
  return vectors;
}

// Words in double quotes, padded with empty ones to `count`.
std::vector<std::string> read_quoted(const Fields& fields, std::string_view name,
                                     std::size_t count) {
  const std::string text = to_utf8(fields.text(name));
  std::vector<std::string> items;
  bool inside = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') {
      inside = !inside;
      if (inside) items.emplace_back();
    } else if (inside) {
      items.back() += text[text.compare(i, 2, "\\\"") == 0 ? ++i : i];
    }
  }
  if (items.empty()) {
    for (const std::string_view word : words_of(text)) items.emplace_back(word);
  }
  items.resize(count);
  return items;
}

std::vector<Axis> read_axes(const Fields& fields) {
  fields.required("dimension");
  const Index rank = fields.integer("dimension", 0);
  if (rank < 1 || rank > 16) fields.reject("dimension", "1 to 16");
  const auto sizes = fields.sides("sizes", rank);
  const auto kinds = fields.words("kinds", rank);
  const auto labels = read_quoted(fields, "labels", rank);
  const auto units = read_quoted(fields, "units", rank);
  const auto directions = read_vectors(fields, "space directions", rank);
  const auto spacings = fields.reals("spacings", rank);
  const auto mins = fields.reals("axis mins", rank);
  const auto maxs = fields.reals("axis maxs", rank);
  const auto centres = fields.words(fields.has("centers") ? "centers" : "centerings", rank);
  std::vector<Axis> axes;
  for (Index i = 0; i < rank; ++i) {
    Axis axis{sizes[i], kinds.empty() ? "" : to_lower(kinds[i]), to_lower(labels[i]), units[i],
              directions[i]};
    if (axis.kind == "???" || axis.kind == "none") axis.kind.clear();
    if (!spacings.empty()) axis.spacing = spacings[i];
    if (!mins.empty()) {
      const bool on_nodes = !centres.empty() && to_lower(centres[i]) == "node";
      const Index steps = on_nodes ? axis.size - 1 : axis.size;
      if (std::isnan(axis.spacing) && !maxs.empty() && steps > 0) {
        axis.spacing = (maxs[i] - mins[i]) / static_cast<double>(steps);
      }
      axis.first_position = on_nodes ? mins[i] : mins[i] + axis.spacing / 2;
    }
    axes.push_back(axis);
  }
  return axes;
}

// Gives out x, y and z in that order, and marks what says that it is time.
void name_domain_axes(std::vector<Axis>& axes) {
  const auto count = [&](auto test) { return std::ranges::count_if(axes, test); };
  const bool directed = count([](const Axis& axis) { return !axis.direction.empty(); }) > 0;
  const bool spaced =
      axes.size() > 3 && count([](const Axis& axis) { return !std::isnan(axis.spacing); }) >= 3;
  std::string_view free = "xyz";
  for (Axis& axis : axes) {
    const bool domain = axis.kind == "domain" || axis.kind == "space";
    const bool spatial =
        directed ? !axis.direction.empty()
                 : domain || (axis.kind.empty() && (!spaced || !std::isnan(axis.spacing)));
    if (axis.kind == "time" || axis.label == "time") {
      axis.letter = 't';
    } else if (spatial && !free.empty()) {
      axis.letter = free.front();
      free.remove_prefix(1);
    }
  }
}

// Of the axes that are left, components go to c and another domain to t.
void name_other_axes(std::vector<Axis>& axes, const Input& input) {
  std::erase_if(axes, [](const Axis& axis) { return axis.letter == 0 && axis.size == 1; });
  const auto taken = [&](char letter) {
    return std::ranges::find(axes, letter, &Axis::letter) != axes.end();
  };
  for (Axis& axis : axes) {
    if (axis.letter == 0 && !axis.kind.empty() && axis.kind != "list" && axis.kind != "domain" &&
        axis.kind != "space" && !taken('c')) {
      axis.letter = 'c';
    }
  }
  for (Axis& axis : axes) {
    if (axis.letter != 0) continue;
    const bool last_domain = &axis == &axes.back() && axis.kind != "list" && !taken('t');
    axis.letter = last_domain || taken('c') ? 't' : 'c';
    if (axis.kind.empty() && input.options.axes.empty()) {
      input.monitor.notice(
          fmt::format("'{}' does not say what its axis of length {} is, so it is read as {}; "
                      "--axes says otherwise",
                      input.path.native(), axis.size, axis.letter == 't' ? "time" : "channels"));
    }
  }
}

WorldVector in_world(const Fields& fields, const std::vector<double>& vector) {
  WorldVector world{};
  std::copy_n(vector.begin(), std::min(vector.size(), world.size()), world.begin());
  const std::string space = to_lower(fields.text("space"));
  const bool right = space.starts_with("ras") || space.starts_with("right");
  if (right) world[0] = 0.0 - world[0];
  if (right || space.starts_with("las") || space.find("anterior") != std::string::npos)
    world[1] = 0.0 - world[1];
  return world;
}

void place(const Fields& fields, const std::vector<Axis>& axes, Geometry& geometry) {
  const auto units = read_quoted(fields, "space units", 4);
  const auto common_unit = [&](std::vector<double> vector) {
    for (std::size_t i = 1; i < std::min<std::size_t>(vector.size(), 3); ++i) {
      vector[i] = convert_length(vector[i], units[i], units[0]);
    }
    return in_world(fields, vector);
  };
  geometry.unit = canonical_unit(units[0]);
  geometry.origin = common_unit(read_vectors(fields, "space origin", 1).front());
  PerAxis<std::optional<WorldVector>> steps;
  for (const Axis& axis : axes) {
    const int index = 'z' - axis.letter;
    if (axis.letter == 't') {
      geometry.seconds_per_time_point = axis.direction.size() == 4
                                            ? to_seconds(axis.direction[3], units[3])
                                            : to_seconds(axis.spacing, axis.unit);
    } else if (axis.letter == 'c') {
      geometry.vector_field = axis.kind.ends_with("vector") || axis.kind == "3-gradient";
    } else if (!axis.direction.empty()) {
      const auto rank = static_cast<Index>(axis.direction.size());
      if (rank != fields.integer("space dimension", rank) ||
          (fields.has("space") && (rank < 3 || rank > 4))) {
        fields.reject("space directions", "vectors with a number for each axis of the space");
      }
      steps[index] = common_unit(axis.direction);
    } else {
      set_spacing(geometry, index, axis.spacing, axis.unit);
      if (std::isfinite(axis.first_position)) {
        geometry.origin[2 - index] = convert_length(axis.first_position, axis.unit, geometry.unit);
      }
    }
  }
  set_steps(geometry, steps);
}

}  // namespace

NrrdAxes read_nrrd_axes(const Fields& fields, const Fields& pairs, const Input& input) {
  std::vector<Axis> axes = read_axes(fields);
  // 3D Slicer's sequences.
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (pairs.has(fmt::format("axis {} index type", i))) axes[i].label = "time";
  }
  name_domain_axes(axes);
  name_other_axes(axes, input);
  NrrdAxes result;
  std::vector<Index> sides;
  for (const Axis& axis : axes) {
    result.letters.insert(0, 1, axis.letter);
    sides.insert(sides.begin(), axis.size);
  }
  result.geometry.shape = shape_from(sides, result.letters);
  place(fields, axes, result.geometry);
  const auto frame = std::ranges::count(fields.text("measurement frame"), '(') == 3
                         ? read_vectors(fields, "measurement frame", 3)
                         : std::vector<std::vector<double>>{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  for (std::size_t i = 0; i < 3; ++i) result.vector_frame.at(i) = in_world(fields, frame[i]);
  return result;
}

}  // namespace voxmill::internal::io
