#include "io/calibration.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"

namespace voxmill::internal::io {
namespace {

void drop_unless_positive(std::optional<double>& value) {
  if (value && (!std::isfinite(*value) || *value <= 0)) value.reset();
}

std::optional<WorldVector> normalised(const WorldVector& vector) {
  const double length = length_of(vector);
  if (!std::isnormal(length)) return std::nullopt;
  // Adding 0 turns -0 into 0.
  return WorldVector{vector[0] / length + 0.0, vector[1] / length + 0.0, vector[2] / length + 0.0};
}

void drop_meaningless_facts(Acquisition& taken, Index channels) {
  drop_unless_positive(taken.na);
  drop_unless_positive(taken.immersion_index);
  for (Acquisition::Channel& channel : taken.channels) {
    for (const auto& [name, quantity] : Acquisition::quantities)
      drop_unless_positive(channel.*quantity);
    if (channel.colour == 0U) channel.colour.reset();
  }
  if (std::ssize(taken.channels) != channels ||
      std::ranges::count(taken.channels, Acquisition::Channel{}) == channels)
    taken.channels.clear();
}

}  // namespace

double as_written(float value) { return parse_real(fmt::format("{}", value)).value_or(value); }

Geometry in_unit(Geometry geometry, std::string_view unit) {
  for (int axis = 0; axis < 3; ++axis) {
    auto& spacing = geometry.spacing[axis];
    if (spacing) spacing = convert_length(*spacing, geometry.unit, unit);
  }
  for (double& position : geometry.origin) position = convert_length(position, geometry.unit, unit);
  geometry.unit = unit;
  return geometry;
}

Geometry with_spacing(Geometry geometry, PerAxis<double> spacing, std::string_view unit) {
  if (!unit.empty()) geometry = in_unit(std::move(geometry), unit);
  geometry.spacing = {spacing.z, spacing.y, spacing.x};
  return geometry;
}

void set_spacing(Geometry& geometry, int axis, double length, std::string_view unit) {
  if (!std::isfinite(length)) return;
  const std::string own = canonical_unit(unit);
  if (geometry.unit.empty()) geometry.unit = own;
  // Beside axes that have a unit, a bare 1 is a placeholder.
  const bool comparable = own.empty() ? length != 1 : metres_per(own) && metres_per(geometry.unit);
  if (own == geometry.unit || comparable) {
    geometry.spacing[axis] = convert_length(std::abs(length), own, geometry.unit);
  }
}

std::optional<double> to_seconds(double time, std::string_view unit) {
  constexpr std::array<std::pair<std::string_view, double>, 7> units{{
      {"ns nsec nanosecond", 1e-9},
      {"us \u00B5s \u03BCs usec microsecond", 1e-6},
      {"ms msec millisecond", 1e-3},
      {"s sec second", 1},
      {"min minute", 60},
      {"h hr hour", 3600},
      {"d day", 86400},
  }};
  const std::string lower = to_lower(trim(unit));
  for (const auto& [spellings, seconds] : units) {
    for (const std::string_view spelling : words_of(spellings)) {
      if (lower == spelling || (spelling.size() > 2 && lower == std::string(spelling) + 's')) {
        return seconds == 1 ? time : to_digits(time * seconds, 14);
      }
    }
  }
  return std::nullopt;
}

double length_of(const WorldVector& vector) { return std::sqrt(dot(vector, vector)); }

double dot(const WorldVector& a, const WorldVector& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

WorldVector cross(const WorldVector& a, const WorldVector& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

WorldVector scaled(const WorldVector& vector, double factor) {
  return {vector[0] * factor + 0.0, vector[1] * factor + 0.0, vector[2] * factor + 0.0};
}

void set_steps(Geometry& geometry, const PerAxis<std::optional<WorldVector>>& steps) {
  PerAxis<WorldVector> directions{{0, 0, 1}, {0, 1, 0}, {1, 0, 0}};
  PerAxis<bool> known;
  for (int axis = 0; axis < 3; ++axis) {
    const WorldVector step = steps[axis].value_or(WorldVector{});
    if (const auto direction = normalised(step)) {
      directions[axis] = *direction;
      geometry.spacing[axis] = to_digits(length_of(step), 14);
      known[axis] = true;
    }
  }
  for (int axis = 0; axis < 3; ++axis) {
    if (known[axis]) continue;
    directions[axis] = normalised(cross(directions[(axis + 2) % 3], directions[(axis + 1) % 3]))
                           .value_or(directions[axis]);
  }
  geometry.directions = directions;
}

WorldVector step_along(const Geometry& geometry, int axis) {
  return scaled(geometry.direction(axis), geometry.spacing[axis].value_or(1));
}

Geometry coarsened(Geometry geometry, Extent extent) {
  PerAxis<double> first_centre;
  PerAxis<double> factors;
  for (int axis = 0; axis < 3; ++axis) {
    const auto full = static_cast<double>(geometry.shape.extent()[axis]);
    const auto side = static_cast<double>(extent[axis]);
    // A side is divided by a whole number, most often a power of two, and then rounded either way.
    double& factor = factors[axis] = full / side;
    for (const double whole : {std::round(factor), std::exp2(std::round(std::log2(factor)))}) {
      if (std::abs(full / whole - side) < 1) factor = whole;
    }
    first_centre[axis] = geometry.spacing[axis] ? (factor - 1) / 2 : 0;
  }
  geometry.origin = geometry.world_position(first_centre);
  for (int axis = 0; axis < 3; ++axis) {
    if (auto& spacing = geometry.spacing[axis]) *spacing *= factors[axis];
  }
  return with_extent(geometry, extent);
}

std::uint32_t from_bgr(std::uint64_t colour) {
  return __builtin_bswap32(static_cast<std::uint32_t>(colour)) >> 8;
}

void set_colour_components(Geometry& geometry, const std::array<std::uint32_t, 3>& colours) {
  geometry.forget_channels();
  for (Index c = 0; c < geometry.shape.c; ++c)
    geometry.acquisition.channels.push_back({.colour = colours.at(c % 3)});
}

void drop_meaningless(Geometry& geometry) {
  drop_meaningless_facts(geometry.acquisition, geometry.shape.c);
  for (int axis = 0; axis < 3; ++axis) drop_unless_positive(geometry.spacing[axis]);
  drop_unless_positive(geometry.seconds_per_time_point);
  for (double& position : geometry.origin) position = std::isfinite(position) ? position + 0.0 : 0;
  if (geometry.spacing == decltype(geometry.spacing){}) geometry.unit.clear();
  if (const auto along = geometry.directions) {
    const bool flat = !(std::abs(dot(cross(along->x, along->y), along->z)) > 1e-6);
    if (flat || *along == PerAxis<WorldVector>{{0, 0, 1}, {0, 1, 0}, {1, 0, 0}}) {
      geometry.directions.reset();
    }
  }
  auto& names = geometry.channel_names;
  if (std::ssize(names) != geometry.shape.c || std::ranges::all_of(names, &std::string::empty)) {
    names.clear();
  }
  if (geometry.shape.c != 3) geometry.vector_field = false;
}

std::string default_axes(std::size_t count) {
  if (count > axis_letters.size()) throw Error("it has {} axes, and the limit is 5", count);
  return std::string(axis_letters.substr(axis_letters.size() - count));
}

Shape shape_from(std::span<const Index> sides, std::string_view axes) {
  if (axes.size() != sides.size()) {
    throw Error("its shape of {} does not go with the axes '{}'", fmt::join(sides, " x "), axes);
  }
  Index5 all{1, 1, 1, 1, 1};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::size_t axis = axis_letters.find(axes[i]);
    if (axis == std::string_view::npos || axes.find(axes[i]) != i) {
      throw Error("its axes '{}' are not distinct ones of t, c, z, y and x", axes);
    }
    if (sides[i] < 1) throw Error("its shape of {} holds no voxels", fmt::join(sides, " x "));
    all[axis] = sides[i];
  }
  if (shape_of(all).count() > Index{1} << 44) {
    throw Error("its shape of {} is past the limit of 2^44 voxels", fmt::join(sides, " x "));
  }
  return shape_of(all);
}

std::vector<Index> leading_ones_dropped(const Shape& shape) {
  const Index5 all = sides_of(shape);
  std::vector<Index> sides(all.begin(), all.end());
  while (sides.size() > 3 && sides.front() == 1) sides.erase(sides.begin());
  return sides;
}

std::string axes_in_use(std::string_view axes, const Shape& shape) {
  std::string used(axes);
  if (shape.t == 1) std::erase(used, 't');
  if (shape.c == 1) std::erase(used, 'c');
  return used;
}

}  // namespace voxmill::internal::io
