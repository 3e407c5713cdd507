#pragma once

#include "expression/rule.hpp"
#include "ops/declare/parameter.hpp"

namespace voxmill::internal::ops {

// What --set gives: "feed=0.03,kill=0.06".
struct Assignments {
  std::map<std::string, double> values;

  // Throws UsageError.
  static Assignments parse(std::string_view text);
  std::string text() const;
};

void describe(const Assignments& value, Parameter& parameter);
void read(const Given& given, Assignments& value);

// As expression::Given lists them, with zeros before the parameters. Throws UsageError if a name is
// none of the rule's.
std::vector<double> given_numbers(const expression::Rule& rule, const Assignments& set);

}  // namespace voxmill::internal::ops
