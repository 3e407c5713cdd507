#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/value.hpp"
#include "expression/rule.hpp"

namespace voxmill::internal::ops {

enum class ParameterKind {
  flag,
  integer,
  real,
  choice,
  text,
  counts,
  lengths,
  volume,
  transform,
  assignments
};

// What a declaration says about a parameter beyond its type: at_least(0).unit("nm").required().
struct Terms {
  std::optional<double> min;
  std::optional<double> max;
  bool min_excluded = false;
  bool is_required = false;
  std::string unit_name;
  std::string when_absent;
  std::string starting_text;
  std::vector<std::string> starting_until;
  std::string operand_name;
  bool is_prominent = false;
  bool is_step_count = false;
  bool is_grid = false;

  Terms at_most(double value) const;
  Terms required() const;
  Terms unit(std::string name) const;
  // For a std::optional parameter: what happens without it, such as "a stable step".
  Terms otherwise(std::string description) const;
  // What a new step in the viewer has, in place of the default, until one of some others is given.
  Terms starting_at(std::string text, std::vector<std::string> until = {}) const;
  // The viewer shows it even where a long list is cut short.
  Terms prominent() const;
  // It says how many iterations to take, which makes the operation one that iterates.
  Terms counts_steps() const;
  // A required input that follows the first by position, on the command line and in Python.
  Terms operand(std::string name) const;
  // The same for a list that may be empty.
  Terms optional_operand(std::string name) const;
  // It gives the sides of a volume to start from, so that with it no input is read.
  Terms replaces_input() const;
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
  // A volume that is brought to the device part by part, as the first input is.
  bool by_parts = false;
  // Of such a volume, only the geometry counts.
  bool is_grid_only = false;
  bool is_list = false;
  bool is_kernel = false;
  // A number that can also be a list, with one for each channel.
  bool is_per_channel = false;
  // For a text that can declare parameters, which --set changes. Throws expression::Mistake.
  std::vector<expression::Slider> (*sliders)(const std::string& text) = nullptr;
  // For a text that can be a file's name, or name files: the text itself, with the paths that
  // started from one folder now starting from another.
  std::string (*spelt_out)(const std::string& text, const std::filesystem::path& from,
                           const std::filesystem::path& to) = nullptr;

  // Whether a file or another step can give it.
  bool is_port() const { return kind == ParameterKind::volume || kind == ParameterKind::transform; }
  // "N", "FILE", "heat|perona-malik"; empty for a flag.
  std::string placeholder() const;
  // The help, with the unit, the range and the default.
  std::string full_help() const;
};

// A value as a user would type it. One for a port may bring along what it stands for.
struct Argument {  // NOLINT(misc-no-recursion): a list's members have none of their own
  std::string text;
  std::shared_ptr<const Volume> volume;
  std::shared_ptr<const Geometry> geometry;
  std::shared_ptr<const Transform> transform;
  // The rest of a list.
  std::vector<Argument> more;

  Argument() = default;
  Argument(std::string typed) : text(std::move(typed)) {}
  Argument(const char* typed) : text(typed) {}
  Argument(std::shared_ptr<const Volume> loaded) : volume(std::move(loaded)) {}
  friend bool operator==(const Argument&, const Argument&) = default;  // NOLINT(misc-no-recursion)
};

// Visits an argument, and the rest of its list.
template <class Listed, class Visit>
void for_each_listed(Listed& argument, const Visit& visit) {
  visit(argument);
  for (auto& other : argument.more) visit(other);
}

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
