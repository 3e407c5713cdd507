#pragma once

#include <optional>

#include "expression/tokens.hpp"
#include "expression/tree.hpp"
#include "kernels/boundary.hpp"

// The one language of rules, formulas and kernel formulas. docs/rules.md describes it.

namespace voxmill::internal::expression {

inline constexpr int deepest_nesting = 100;
inline constexpr std::size_t most_nodes = 2000;
inline constexpr Index farthest_neighbour = 256;
inline constexpr std::size_t most_channels = 64;

struct Slider {
  std::string name;
  double value = 0;
  double low = 0;
  double high = 1;
};

// A named scalar or vector among the channels.
struct Variable {
  std::string name;
  bool is_vector = false;

  std::size_t channels() const { return is_vector ? 3 : 1; }
};

struct Curve {
  std::string name;
  NodeId node;
};

struct KernelUse {
  std::string text;
  bool flipped = false;
  bool normalize = false;
  Index size = 0;  // 0 if it is not given
  // Of its first mention.
  Place place{};
};

struct Rule {
  Tree tree;
  std::vector<Slider> sliders;
  std::vector<Variable> fields;
  // For each channel, what it starts from if no input gives it, and what a step makes of it.
  std::vector<NodeId> initial;
  // A formula's are its result.
  std::vector<NodeId> next;
  std::vector<Curve> plots;
  std::vector<KernelUse> kernels;
  std::optional<Boundary> boundary;
  // What the viewer starts with: a field, words for its look, and with 0 as many steps a frame as
  // there is time for.
  std::string shown;
  std::vector<std::string> styles;
  Index steps_per_frame = 0;
  std::vector<std::string> warnings;
};

// All throw Mistake.
Rule parse_rule(std::string_view text);
// Statements, and then one expression.
Rule parse_formula(std::string_view text, const std::vector<Variable>& inputs);
// A scalar formula of the position alone.
Rule parse_kernel_formula(std::string_view text);
// Those of any such text, whatever else it holds.
std::vector<Slider> declared_sliders(const std::string& text);

}  // namespace voxmill::internal::expression
