#include "ops/declare/parameter.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/text.hpp"

namespace voxmill::internal::ops {
namespace {

std::string range_of(const Terms& terms) {
  std::vector<std::string> bounds;
  if (terms.min)
    bounds.push_back(fmt::format("{} {}", terms.min_excluded ? "above" : "at least", *terms.min));
  if (terms.max) bounds.push_back(fmt::format("at most {}", *terms.max));
  return fmt::format("{}", fmt::join(bounds, " and "));
}

bool in_range(double value, const Terms& terms) {
  if (terms.min && (terms.min_excluded ? value <= *terms.min : value < *terms.min)) return false;
  return !terms.max || value <= *terms.max;
}

template <class Value>
Terms with(Terms terms, Value Terms::* member, std::type_identity_t<Value> value) {
  terms.*member = std::move(value);
  return terms;
}

}  // namespace

Terms Terms::at_most(double value) const { return with(*this, &Terms::max, value); }
Terms Terms::required() const { return with(*this, &Terms::is_required, true); }
Terms Terms::unit(std::string name) const {
  return with(*this, &Terms::unit_name, std::move(name));
}
Terms Terms::otherwise(std::string description) const {
  return with(*this, &Terms::when_absent, std::move(description));
}

Terms Terms::starting_at(std::string text, std::vector<std::string> until) const {
  return with(with(*this, &Terms::starting_text, std::move(text)), &Terms::starting_until,
              std::move(until));
}
Terms Terms::prominent() const { return with(*this, &Terms::is_prominent, true); }
Terms Terms::counts_steps() const { return with(*this, &Terms::is_step_count, true); }
Terms Terms::operand(std::string name) const {
  return with(required(), &Terms::operand_name, std::move(name));
}
Terms Terms::optional_operand(std::string name) const {
  return with(*this, &Terms::operand_name, std::move(name));
}
Terms Terms::replaces_input() const { return with(*this, &Terms::is_grid, true); }

Terms at_least(double value) { return {.min = value}; }
Terms above(double value) { return {.min = value, .min_excluded = true}; }

std::string Parameter::placeholder() const {
  if (!form.empty()) return form;
  switch (kind) {
    case ParameterKind::flag:
      return "";
    case ParameterKind::integer:
      return "N";
    case ParameterKind::real:
      return "VALUE";
    case ParameterKind::choice:
      return fmt::format("{}", fmt::join(choices, "|"));
    case ParameterKind::counts:
      return "N|Z,Y,X";
    case ParameterKind::lengths:
      return "LENGTH|Z,Y,X";
    case ParameterKind::volume:
    case ParameterKind::transform:
      return "FILE";
    case ParameterKind::assignments:
      return "NAME=VALUE,...";
    case ParameterKind::text:
      break;
  }
  return "TEXT";
}

std::string Parameter::full_help() const {
  std::vector<std::string> notes;
  if (!terms.unit_name.empty()) notes.push_back("in " + terms.unit_name);
  if (terms.min || terms.max) notes.push_back(range_of(terms));
  if (is_per_channel) notes.emplace_back("one, or one per channel");
  if (terms.is_required) {
    notes.emplace_back("required");
  } else if (!default_text.empty() || !terms.when_absent.empty()) {
    notes.push_back("default: " + (default_text.empty() ? terms.when_absent : default_text));
  }
  return notes.empty() ? help : fmt::format("{} ({})", help, fmt::join(notes, "; "));
}

void Given::refuse(std::string_view expected) const {
  throw UsageError("--{} must be {}, not '{}'{}", parameter.name, expected, argument.text,
                   suggestion(argument.text, parameter.choices).empty()
                       ? ""
                       : "." + suggestion(argument.text, parameter.choices));
}

double Given::real(std::string_view piece) const {
  const auto value = parse_real(piece);
  if (!value || !std::isfinite(*value)) refuse("a number");
  if (!in_range(*value, parameter.terms)) refuse(range_of(parameter.terms));
  const double size = std::abs(*value);
  if (size > std::numeric_limits<float>::max() ||
      (size > 0 && size < std::numeric_limits<float>::min())) {
    refuse("within the range of float32");
  }
  return *value;
}

Index Given::integer(std::string_view piece) const {
  const auto value = parse_integer(piece);
  if (!value) refuse("a whole number");
  if (!in_range(static_cast<double>(*value), parameter.terms)) refuse(range_of(parameter.terms));
  return *value;
}

std::size_t Given::choice() const {
  const auto found = std::ranges::find(parameter.choices, trim(argument.text));
  if (found == parameter.choices.end())
    refuse(fmt::format("one of {}", fmt::join(parameter.choices, ", ")));
  return static_cast<std::size_t>(found - parameter.choices.begin());
}

PerAxis<std::string_view> Given::per_axis() const {
  const auto pieces = split(argument.text, ',');
  if (pieces.size() == 1) return {pieces[0], pieces[0], pieces[0]};
  if (pieces.size() != 3) refuse("one value, or three as z,y,x");
  return {pieces[0], pieces[1], pieces[2]};
}

std::shared_ptr<const Volume> Given::volume() const {
  if (argument.volume) return argument.volume;
  if (argument.text.empty() || !load) refuse("a volume");
  return load(argument.text);
}

}  // namespace voxmill::internal::ops
