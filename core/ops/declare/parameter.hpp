#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/volume.hpp"

namespace voxmill::internal::ops {

enum class ParameterKind { flag, integer, real, choice, text, counts, lengths, volume };

// What a declaration says about a parameter beyond its type: at_least(0).unit("nm").required().
struct Terms {
  std::optional<double> min;
  std::optional<double> max;
  bool min_excluded = false;
  bool is_required = false;
  std::string unit_name;
  std::string when_absent;

  Terms at_most(double value) const;
  Terms required() const;
  Terms unit(std::string name) const;
  // For a std::optional parameter: what happens without it, such as "a stable step".
  Terms otherwise(std::string description) const;
};

Terms at_least(double value);
Terms above(double value);
inline Terms required() { return Terms{}.required(); }
inline Terms otherwise(std::string description) {
  return Terms{}.otherwise(std::move(description));
}

// Everything that a front end needs to offer a parameter.
struct Parameter {
  std::string name;
  std::string help;
  ParameterKind kind = ParameterKind::text;
  Terms terms;
  std::vector<std::string> choices;
  std::string default_text;  // empty if it has no default
  std::string form;          // the placeholder, where that of the kind says too little
  // For a volume that can also be written out, as a number or a formula: whether a text is a path.
  bool (*is_path)(const std::string& text) = nullptr;

  // "N", "FILE", "heat|perona-malik"; empty for a flag.
  std::string placeholder() const;
  // The help, with the unit, the range and the default.
  std::string full_help() const;
};

// A value as a user would type it. One that names a file may bring the volume along instead.
struct Argument {
  std::string text;
  std::shared_ptr<const Volume> volume;

  Argument() = default;
  Argument(std::string typed) : text(std::move(typed)) {}
  Argument(const char* typed) : text(typed) {}
  Argument(std::shared_ptr<const Volume> loaded) : volume(std::move(loaded)) {}
  friend bool operator==(const Argument&, const Argument&) = default;
};

using Arguments = std::map<std::string, Argument, std::less<>>;
using VolumeLoader = std::function<std::shared_ptr<const Volume>(const std::string& path)>;

// One argument on its way into a parameter.
struct Given {
  const Parameter& parameter;
  const Argument& argument;
  const VolumeLoader& load;

  // Throws UsageError: "--name must be <expected>, not '<text>'".
  [[noreturn]] void refuse(std::string_view expected) const;
  // A piece of the text as a finite number within the parameter's range.
  double real(std::string_view piece) const;
  Index integer(std::string_view piece) const;
  std::size_t choice() const;
  // The text as one piece for all axes, or three for z, y and x.
  PerAxis<std::string_view> per_axis() const;
  std::shared_ptr<const Volume> volume() const;
};

}  // namespace voxmill::internal::ops
