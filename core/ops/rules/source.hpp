#pragma once

#include "ops/declare/assignments.hpp"

// The texts that --rule and --formula take.

namespace voxmill::internal::ops {

struct Script {
  // What messages call it: its flag, or its file.
  std::string label;
  std::string text;
  // The kernels in files, by the text that names them.
  std::map<std::string, std::shared_ptr<const Volume>> files;

  // Each throws UsageError, with the place of the mistake.
  expression::Rule as_rule() const;
  expression::Rule as_formula(const std::vector<expression::Variable>& inputs) const;
  // The weights of each of the rule's kernels, ready to convolve with.
  std::vector<std::shared_ptr<const Volume>> kernels(const expression::Rule& rule,
                                                     std::span<const double> given,
                                                     const Geometry& input) const;
};

// A file, a name from the gallery, or the text itself.
struct RuleScript : Script {};
struct FormulaScript : Script {};

void describe(const RuleScript& value, Parameter& parameter);
void describe(const FormulaScript& value, Parameter& parameter);
void read(const Given& given, RuleScript& value);
void read(const Given& given, FormulaScript& value);

}  // namespace voxmill::internal::ops
