#include <algorithm>
#include <cmath>

#include "ops/convolution/sources.hpp"

namespace voxmill::internal::ops {
namespace {

class Formula {
 public:
  Formula(const std::string& text, const Assignments& set)
      : rule_(expression::parse_kernel_formula(text)), given_(given_numbers(rule_, set)) {}

  double operator()(Point p) {
    rule_.tree.evaluate_at(p, given_, values_);
    return values_[rule_.next[0]];
  }

 private:
  expression::Rule rule_;
  std::vector<double> given_;
  std::vector<double> values_;
};

// The smallest centred grid outside which the formula stays under 1/10000 of its peak.
Extent faded_size(Formula& formula, Extent input) {
  constexpr Index farthest = 32;
  Extent grid;
  for (int axis = 0; axis < 3; ++axis) grid[axis] = input[axis] > 1 ? 2 * farthest + 1 : 1;
  // The largest magnitude at each distance along each axis.
  PerAxis<std::array<double, farthest + 1>> profiles;
  sampled_kernel(grid, [&](Point p) {
    const double value = formula(p);
    for (int axis = 0; axis < 3; ++axis) {
      double& largest = profiles[axis].at(std::abs(p[axis]));
      largest = std::max(largest, std::abs(value));
    }
    return value;
  });
  const double faint = 1e-4 * std::ranges::max(profiles.x);
  if (faint == 0) throw UsageError("--kernel is zero at every voxel near its centre");
  Extent size;
  for (int axis = 0; axis < 3; ++axis) {
    Index reach = farthest;
    while (profiles[axis].at(reach) < faint) --reach;
    if (reach == farthest) {
      throw UsageError("--kernel does not fade within {} voxels along {}. Give --kernel-size",
                       farthest, "zyx"[axis]);
    }
    size[axis] = 2 * reach + 1;
  }
  return size;
}

}  // namespace

std::optional<std::string> formula_mistake(const std::string& text) {
  try {
    expression::parse_kernel_formula(text);
  } catch (const expression::Mistake& mistake) {
    return mistake.what();
  }
  return std::nullopt;
}

Volume formula_kernel(const std::string& text, const Assignments& set, std::optional<Extent> size,
                      Extent input) {
  Formula formula(text, set);
  return sampled_kernel(size ? *size : faded_size(formula, input), std::ref(formula));
}

}  // namespace voxmill::internal::ops
