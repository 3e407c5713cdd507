#include "ops/declare/parameter_types.hpp"

#include "base/text.hpp"

namespace voxmill::internal::ops {
namespace {

void set(Parameter& parameter, ParameterKind kind, std::string default_text) {
  parameter.kind = kind;
  parameter.default_text = std::move(default_text);
}

template <class Format>
std::string joined(const Format& format) {
  if (format(0) == format(1) && format(1) == format(2)) return format(0);
  return fmt::format("{},{},{}", format(0), format(1), format(2));
}

}  // namespace

PerAxis<double> Lengths::in_voxels(const Geometry& geometry, std::string_view flag) const {
  PerAxis<double> voxels = value;
  for (int axis = 0; axis < 3; ++axis) {
    const auto given_metres = metres_per(unit[axis]);
    if (!given_metres) continue;
    const auto file_metres = metres_per(geometry.unit);
    if (!file_metres || !geometry.calibrated()) {
      throw UsageError(
          "--{} is in {}, but the volume has no voxel size in a known unit. Give it in voxels, or "
          "set the voxel size with --spacing",
          flag, unit[axis]);
    }
    voxels[axis] *= *given_metres / (*file_metres * geometry.voxel_size()[axis]);
  }
  return voxels;
}

PerAxis<double> Lengths::in_one_unit(std::string_view flag) const {
  PerAxis<double> values;
  for (int axis = 0; axis < 3; ++axis) {
    if (unit[axis].empty() != unit.x.empty())
      throw UsageError("--{} must have a unit on every length, or only on the last, or none", flag);
    values[axis] = convert_length(value[axis], unit[axis], unit.x);
  }
  return values;
}

void describe(const Contour&, Parameter& parameter) {
  set(parameter, ParameterKind::text, "");
  parameter.form = "VALUE|Nsigma";
}

void describe(bool, Parameter& parameter) { set(parameter, ParameterKind::flag, ""); }

void describe(Index value, Parameter& parameter) {
  set(parameter, ParameterKind::integer, std::to_string(value));
}

void describe(double value, Parameter& parameter) {
  set(parameter, ParameterKind::real, fmt::format("{}", value));
}

void describe(const std::string& value, Parameter& parameter) {
  set(parameter, ParameterKind::text, value);
}

void describe(const Counts& value, Parameter& parameter) {
  set(parameter, ParameterKind::counts,
      joined([&](int axis) { return std::to_string(value[axis]); }));
}

void describe(const Lengths& value, Parameter& parameter) {
  set(parameter, ParameterKind::lengths,
      joined([&](int axis) { return fmt::format("{}{}", value.value[axis], value.unit[axis]); }));
}

void describe(const VolumeArgument&, Parameter& parameter) {
  set(parameter, ParameterKind::volume, "");
}

void describe(const VolumeInput&, Parameter& parameter) {
  set(parameter, ParameterKind::volume, "");
  parameter.by_parts = true;
}

void describe(const VolumeInputs&, Parameter& parameter) {
  describe(VolumeInput(), parameter);
  parameter.is_list = true;
}

void describe(const GridArgument&, Parameter& parameter) {
  describe(VolumeInput(), parameter);
  parameter.is_grid_only = true;
}

void describe(const Transform&, Parameter& parameter) {
  set(parameter, ParameterKind::transform, "");
}

void read(const Given& given, Contour& value) {
  const std::string text = to_lower(trim(given.argument.text));
  const std::size_t number_end = text.find_last_of("0123456789.") + 1;
  const std::string_view unit = trim(std::string_view(text).substr(number_end));
  const auto number = parse_real(text.substr(0, number_end));
  if (!number || !(std::abs(*number) < 3e38) ||
      !(unit.empty() || unit == "sigma" || unit == "sigmas" || unit == "σ"))
    given.refuse("a value, or a number of standard deviations above the mean such as 3sigma");
  value = {*number, !unit.empty()};
}

void read(const Given& given, bool& value) {
  const std::string_view text = trim(given.argument.text);
  if (text != "true" && text != "false") given.refuse("true or false");
  value = text == "true";
}

void read(const Given& given, Index& value) { value = given.integer(given.argument.text); }

void read(const Given& given, double& value) { value = given.real(given.argument.text); }

void read(const Given& given, std::string& value) { value = given.argument.text; }

void read(const Given& given, Counts& value) {
  for (int axis = 0; axis < 3; ++axis) value[axis] = given.integer(given.per_axis()[axis]);
}

void read(const Given& given, Lengths& value) {
  for (int axis = 0; axis < 3; ++axis) {
    const std::string_view piece = given.per_axis()[axis];
    const std::size_t number_end = piece.find_last_of("0123456789.") + 1;
    value.value[axis] = given.real(piece.substr(0, number_end));
    value.unit[axis] = canonical_unit(piece.substr(number_end));
    if (!value.unit[axis].empty() && !metres_per(value.unit[axis]))
      given.refuse("in voxels, or in a unit such as nm, um or mm");
  }
  // A unit written once, at the end, holds for all three.
  if (value.unit.z.empty() && value.unit.y.empty()) value.unit.z = value.unit.y = value.unit.x;
}

void read(const Given& given, VolumeArgument& value) { value = given.volume(); }

void read(const Given& given, VolumeInput& value) {
  if (!given.argument.geometry) given.refuse("a volume");
  value = given.argument.geometry;
}

void read(const Given& given, VolumeInputs& value) {
  for_each_listed(given.argument, [&](const Argument& one) {
    read({given.parameter, one, given.load}, value.emplace_back());
  });
}

void read(const Given& given, GridArgument& value) {
  VolumeInput geometry;
  read(given, geometry);
  value = {*geometry};
}

void read(const Given& given, Transform& value) {
  if (!given.argument.transform) given.refuse("a transform");
  value = *given.argument.transform;
}

}  // namespace voxmill::internal::ops
