#include <muParser.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numbers>

#include "ops/convolution/sources.hpp"

namespace voxmill::internal::ops {
namespace {

class Formula {
 public:
  // Throws mu::ParserError.
  explicit Formula(const std::string& text) {
    parser_.DefineVar("x", &x_);
    parser_.DefineVar("y", &y_);
    parser_.DefineVar("z", &z_);
    parser_.DefineVar("r", &r_);
    parser_.DefineConst("pi", std::numbers::pi);
    parser_.SetExpr(text);
    parser_.Eval();
  }
  Formula(const Formula&) = delete;
  Formula& operator=(const Formula&) = delete;

  int results() const { return parser_.GetNumResults(); }

  double operator()(Point p) {
    x_ = static_cast<double>(p.x);
    y_ = static_cast<double>(p.y);
    z_ = static_cast<double>(p.z);
    r_ = std::sqrt(x_ * x_ + y_ * y_ + z_ * z_);
    return parser_.Eval();
  }

 private:
  mu::Parser parser_;
  double x_ = 0;
  double y_ = 0;
  double z_ = 0;
  double r_ = 0;
};

// The parser would take "r = 3" as an assignment, whose value is 3 everywhere.
bool assigns(std::string_view text) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool compares = std::string_view("<>!=").find(text[i]) != std::string_view::npos &&
                          text.substr(i + 1).starts_with('=');
    if (compares) {
      ++i;
    } else if (text[i] == '=') {
      return true;
    }
  }
  return false;
}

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
  if (assigns(text)) return "write only the right-hand side, and compare with ==";
  try {
    if (Formula(text).results() != 1) return "a comma stands outside a function's brackets";
  } catch (const mu::ParserError& error) {
    std::string message = error.GetMsg();
    if (message.ends_with('.')) message.pop_back();
    if (!message.empty()) message[0] = static_cast<char>(std::tolower(message[0]));
    return message;
  }
  return std::nullopt;
}

Volume formula_kernel(const std::string& text, std::optional<Extent> size, Extent input) {
  Formula formula(text);
  return sampled_kernel(size ? *size : faded_size(formula, input), std::ref(formula));
}

}  // namespace voxmill::internal::ops
