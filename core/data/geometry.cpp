#include "data/geometry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/text.hpp"

namespace voxmill::internal::data {
namespace {

struct LengthUnit {
  std::string_view name;
  double metres;
  std::string_view other_spellings;
};

// Both micro signs and both angstrom signs occur in files.
constexpr std::array<LengthUnit, 9> length_units{{
    {"pm", 1e-12, "picometer,picometre,picometers,picometres"},
    {"angstrom", 1e-10, "a,angstroms,\u00C5,\u212B,\u00E5"},
    {"nm", 1e-9, "nanometer,nanometre,nanometers,nanometres"},
    {"um", 1e-6, "\u00B5m,\u03BCm,micron,microns,micrometer,micrometre,micrometers,micrometres"},
    {"mm", 1e-3, "millimeter,millimetre,millimeters,millimetres"},
    {"cm", 1e-2, "centimeter,centimetre,centimeters,centimetres"},
    {"m", 1, "meter,metre,meters,metres"},
    {"km", 1e3, "kilometer,kilometre,kilometers,kilometres"},
    {"inch", 0.0254, "in,inches"},
}};

const LengthUnit* find_unit(std::string_view spelling) {
  const std::string lower = to_lower(trim(spelling));
  for (const LengthUnit& unit : length_units) {
    const auto others = split(unit.other_spellings, ',');
    if (lower == unit.name || std::ranges::find(others, lower) != others.end()) return &unit;
  }
  return nullptr;
}

constexpr double infinity = std::numeric_limits<double>::infinity();

}  // namespace

void Geometry::forget_channels() {
  channel_names.clear();
  acquisition.channels.clear();
}

bool Geometry::calibrated() const {
  for (int axis = 0; axis < 3; ++axis) {
    if (!spacing[axis] && shape.extent()[axis] > 1) return false;
  }
  return spacing.z || spacing.y || spacing.x;
}

PerAxis<double> Geometry::voxel_size() const {
  double smallest = std::min(
      {spacing.z.value_or(infinity), spacing.y.value_or(infinity), spacing.x.value_or(infinity)});
  if (smallest == infinity) smallest = 1;
  return {spacing.z.value_or(smallest), spacing.y.value_or(smallest), spacing.x.value_or(smallest)};
}

PerAxis<double> Geometry::relative_spacing() const {
  const PerAxis<double> size = voxel_size();
  double smallest = infinity;
  for (int axis = 0; axis < 3; ++axis) {
    if (shape.extent()[axis] > 1) smallest = std::min(smallest, size[axis]);
  }
  if (smallest == infinity) return {1, 1, 1};
  return {size.z / smallest, size.y / smallest, size.x / smallest};
}

WorldVector Geometry::direction(int axis) const {
  if (directions) return (*directions)[axis];
  WorldVector along{};
  along.at(2 - axis) = 1;
  return along;
}

WorldVector Geometry::world_position(PerAxis<double> voxel) const {
  WorldVector position = origin;
  for (int axis = 0; axis < 3; ++axis) {
    const WorldVector along = direction(axis);
    for (std::size_t i = 0; i < 3; ++i) {
      position.at(i) += voxel[axis] * voxel_size()[axis] * along.at(i);
    }
  }
  return position;
}

Geometry with_extent(Geometry geometry, Extent extent) {
  geometry.shape = Shape::of(extent, geometry.shape.c, geometry.shape.t);
  return geometry;
}

void warn_if_misaligned(const Geometry& first, const Geometry& second, Monitor& monitor) {
  if (!first.calibrated() || !second.calibrated()) return;
  const auto first_metres = metres_per(first.unit);
  const auto second_metres = metres_per(second.unit);
  const double ratio = first_metres && second_metres ? *second_metres / *first_metres : 1;
  const PerAxis<double> voxel = first.voxel_size();
  // The first voxel, and the last along each axis that both have.
  for (int axis = -1; axis < 3; ++axis) {
    PerAxis<double> corner;
    if (axis >= 0) {
      corner[axis] = static_cast<double>(
          std::min(first.shape.extent()[axis], second.shape.extent()[axis]) - 1);
    }
    const WorldVector a = first.world_position(corner);
    const WorldVector b = second.world_position(corner);
    if (std::hypot(a[0] - ratio * b[0], a[1] - ratio * b[1], a[2] - ratio * b[2]) >
        std::min({voxel.z, voxel.y, voxel.x}) / 4) {
      monitor.warning(
          "the two volumes differ in voxel size, origin or orientation. They are paired voxel by "
          "voxel all the same");
      return;
    }
  }
}

std::string canonical_unit(std::string_view spelling) {
  if (const LengthUnit* unit = find_unit(spelling)) return std::string(unit->name);
  const std::string lower = to_lower(trim(spelling));
  if (lower == "pixel" || lower == "pixels" || lower == "px") return "";
  return std::string(trim(spelling));
}

std::optional<double> metres_per(std::string_view unit) {
  const LengthUnit* found = find_unit(unit);
  return found ? std::optional(found->metres) : std::nullopt;
}

double convert_length(double length, std::string_view from, std::string_view to) {
  const auto source = metres_per(from);
  const auto target = metres_per(to);
  if (!source || !target || *source == *target) return length;
  return to_digits(length * *source / *target, 14);
}

std::string to_string(Extent extent) {
  return fmt::format("{} x {} x {}", extent.z, extent.y, extent.x);
}

std::string to_string(const Shape& shape) {
  std::string text = to_string(shape.extent());
  if (shape.c > 1) text += fmt::format(", {} channels", shape.c);
  if (shape.t > 1) text += fmt::format(", {} time points", shape.t);
  return text;
}

}  // namespace voxmill::internal::data
