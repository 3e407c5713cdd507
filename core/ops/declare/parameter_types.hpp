#pragma once

#include <type_traits>

#include "base/text.hpp"
#include "kernels/boundary.hpp"
#include "ops/declare/parameter.hpp"

// The C++ types that a parameter can have. Each has a `describe`, which fills in its kind and its
// default, and a `read`. A new type needs only those two, in this namespace.

namespace voxmill::internal::ops {

// The ports beyond the first input. This one is read whole before any work, as a kernel is.
using VolumeArgument = std::shared_ptr<const Volume>;
// This one's voxels come with each item, after those of the first input.
using VolumeInput = std::shared_ptr<const Geometry>;
using VolumeInputs = std::vector<VolumeInput>;
// This one's voxels are never read.
struct GridArgument : Geometry {};

using Counts = PerAxis<Index>;

// A length on each axis, in voxels unless it has a unit: "2", "1,2,2", "0.4um", "300,100,100nm".
struct Lengths {
  PerAxis<double> value;
  PerAxis<std::string> unit;

  Lengths(double all = 0) : value{all, all, all} {}
  // Throws, naming `flag`, if a unit is used on a volume with no voxel size.
  PerAxis<double> in_voxels(const Geometry& geometry, std::string_view flag) const;
  // In the unit of x. Throws if only some have a unit.
  PerAxis<double> in_one_unit(std::string_view flag) const;
};

// A value, or so many standard deviations above the mean: "0.02", "3sigma".
struct Contour {
  double value = 0;
  bool in_sigmas = false;
};

// One number for all channels, or a list with one for each; empty if it is not given.
template <class T>
struct PerChannel {
  std::vector<T> values;

  explicit operator bool() const { return !values.empty(); }
  std::optional<T> of(Index channel) const {
    if (values.empty()) return std::nullopt;
    return values.at(values.size() == 1 ? 0 : channel);
  }
  void check(std::string_view flag, Index channels) const {
    if (values.size() < 2 || std::ssize(values) == channels) return;
    throw UsageError("--{} lists {} values; give one, or one for each of the {} channels", flag,
                     values.size(), channels);
  }
  friend bool operator==(const PerChannel&, const PerChannel&) = default;
};

void describe(const Contour& value, Parameter& parameter);
void describe(bool value, Parameter& parameter);
void describe(Index value, Parameter& parameter);
void describe(double value, Parameter& parameter);
void describe(const std::string& value, Parameter& parameter);
void describe(const Counts& value, Parameter& parameter);
void describe(const Lengths& value, Parameter& parameter);
void describe(const VolumeArgument& value, Parameter& parameter);
void describe(const VolumeInput& value, Parameter& parameter);
void describe(const VolumeInputs& value, Parameter& parameter);
void describe(const GridArgument& value, Parameter& parameter);
void describe(const Transform& value, Parameter& parameter);

void read(const Given& given, Contour& value);
void read(const Given& given, bool& value);
void read(const Given& given, Index& value);
void read(const Given& given, double& value);
void read(const Given& given, std::string& value);
void read(const Given& given, Counts& value);
void read(const Given& given, Lengths& value);
void read(const Given& given, VolumeArgument& value);
void read(const Given& given, VolumeInput& value);
void read(const Given& given, VolumeInputs& value);
void read(const Given& given, GridArgument& value);
void read(const Given& given, Transform& value);

// An enum is a choice. Its `choice_names` lists the enumerators in order.
template <class T>
concept Choice = std::is_enum_v<T>;

inline std::vector<std::string> choice_names(Boundary) {
  return {"zero", "nearest", "reflect", "mirror", "wrap"};
}
inline std::vector<std::string> choice_names(DType) { return dtype_names(); }

template <Choice T>
void describe(T value, Parameter& parameter) {
  parameter.kind = ParameterKind::choice;
  parameter.choices = choice_names(value);
  parameter.default_text = parameter.choices.at(static_cast<std::size_t>(value));
}

template <Choice T>
void read(const Given& given, T& value) {
  value = static_cast<T>(given.choice());
}

template <class T>
void describe(const PerChannel<T>&, Parameter& parameter) {
  describe(T{}, parameter);
  parameter.default_text.clear();
  parameter.is_per_channel = true;
}

template <class T>
void read(const Given& given, PerChannel<T>& value) {
  for (const std::string_view piece : split(given.argument.text, ','))
    read({given.parameter, std::string(piece), given.load}, value.values.emplace_back());
}

template <class T>
void describe(const std::optional<T>& value, Parameter& parameter) {
  describe(value.value_or(T{}), parameter);
  if (!value) parameter.default_text.clear();
}

template <class T>
void read(const Given& given, std::optional<T>& value) {
  read(given, value.emplace());
}

}  // namespace voxmill::internal::ops
