#pragma once

#include "expression/plan.hpp"
#include "ops/declare/parameter_types.hpp"
#include "ops/footprint.hpp"
#include "ops/rules/source.hpp"

namespace voxmill::internal::ops {

// What rules and formulas take beside their text.
struct RuleOptions {
  Assignments set;
  std::optional<Boundary> boundary;
  Index seed = 0;

  void parameters(auto& visit) {
    visit("set", set, "Values for its parameters");
    visit("boundary", boundary, "What lies beyond the edge",
          otherwise("reflect, unless the text names another"));
    visit("seed", seed, "Fixes its random numbers", at_least(0));
  }
};

// A rule or formula with all that it needs to run on one volume, on any device.
struct RuleSetup {
  // Throws UsageError if the options or the input do not suit it.
  RuleSetup(const Script& script, expression::Rule parsed, const RuleOptions& options,
            const Geometry& input);

  expression::Plan plan(Extent window, std::optional<std::size_t> starts_from = {}) const {
    return expression::make_plan(rule, {window, boundary, starts_from, window != whole});
  }
  // Adds the reach, and the scratch memory of the plans' transforms.
  void complete(Footprint& footprint, std::span<const expression::Plan> plans) const;

  expression::Rule rule;
  Boundary boundary;
  Extent whole;
  RandomKey key;
  // As expression::Given lists them.
  std::vector<double> given;
  std::vector<std::shared_ptr<const Volume>> kernels;
};

}  // namespace voxmill::internal::ops
