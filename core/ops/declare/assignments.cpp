#include "ops/declare/assignments.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "base/text.hpp"

namespace voxmill::internal::ops {

Assignments Assignments::parse(std::string_view text) {
  Assignments set;
  for (const std::string_view piece : split(text, ',')) {
    if (piece.empty()) continue;
    const auto sides = split(piece, '=');
    const auto value = sides.size() == 2 ? parse_real(sides[1]) : std::nullopt;
    if (!value || std::isnan(*value) || std::abs(*value) > std::numeric_limits<float>::max())
      throw UsageError("--set must be names and numbers, as in a=1.5,b=2, not '{}'", piece);
    if (!set.values.emplace(sides[0], *value).second)
      throw UsageError("--set gives '{}' twice", sides[0]);
  }
  return set;
}

std::string Assignments::text() const {
  std::vector<std::string> pieces;
  pieces.reserve(values.size());
  for (const auto& [name, value] : values) pieces.push_back(fmt::format("{}={}", name, value));
  return fmt::to_string(fmt::join(pieces, ","));
}

void describe(const Assignments&, Parameter& parameter) {
  parameter.kind = ParameterKind::assignments;
}

void read(const Given& given, Assignments& value) {
  value = Assignments::parse(given.argument.text);
}

std::vector<double> given_numbers(const expression::Rule& rule, const Assignments& set) {
  std::vector<double> given(expression::given_parameters);
  std::vector<std::string> names;
  for (const expression::Slider& slider : rule.sliders) {
    const auto found = set.values.find(names.emplace_back(slider.name));
    given.push_back(found == set.values.end() ? slider.value : found->second);
  }
  for (const auto& [name, value] : set.values) {
    if (std::ranges::count(names, name) > 0) continue;
    std::string hint = suggestion(name, names);
    if (hint.empty() && !names.empty())
      hint = fmt::format(" There are {}.", fmt::join(names, ", "));
    throw about("set", UsageError("--set names '{}', which is not a parameter.{}", name, hint));
  }
  return given;
}

}  // namespace voxmill::internal::ops
