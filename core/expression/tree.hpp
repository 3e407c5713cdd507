#pragma once

#include <array>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "data/extent.hpp"
#include "kernels/functions.hpp"

namespace voxmill::internal::expression {

enum class Op {
#define VOXMILL_ENUMERATE(name, operands, value) name,
  VOXMILL_FUNCTIONS(VOXMILL_ENUMERATE)
#undef VOXMILL_ENUMERATE
  // Without operands. All but a constant say which one by their `index`.
  constant,
  given,
  field,
  position,
  random,
  // The operand at `offset`.
  shifted,
  // Of all of a stored operand. `index` numbers the kernel, or is the Laplacian's spacing.
  convolve,
  poisson,
  advect,
  // One number from all the voxels.
  sum,
  least,
  most,
};

constexpr bool is_function(Op op) { return op < Op::constant; }
constexpr bool is_cheap(Op op) { return op <= Op::select; }
constexpr bool is_transform(Op op) { return op >= Op::convolve && op <= Op::advect; }
constexpr bool is_total(Op op) { return op >= Op::sum; }

struct Function {
  std::string_view name;
  std::size_t operands;
  double (*apply)(double, double, double, double);
};
const Function& function_of(Op op);

// The numbers that a run is given. The sides are z, y and x, and the parameters come last.
enum Given : int {
  given_step = 0,
  given_seed = 1,
  given_walls = 2,
  given_sides = 3,
  given_parameters = 6
};

using NodeId = std::size_t;

// One scalar. A vector is three nodes.
struct Node {
  Op op = Op::constant;
  std::vector<NodeId> operands{};
  int index = 0;
  Point offset{};
  double value = 0;
  // The same at every voxel. The tree works it out.
  bool uniform = false;
};

// Nodes, each after its operands. Equal ones are shared, and constants are folded.
class Tree {
 public:
  NodeId add(Node node);
  NodeId constant(double value) { return add({.value = value}); }
  NodeId leaf(Op op, int index) { return add({.op = op, .index = index}); }
  NodeId apply(Op op, std::vector<NodeId> operands) { return add({op, std::move(operands)}); }

  const Node& operator[](NodeId id) const { return nodes_.at(id); }
  std::size_t size() const { return nodes_.size(); }
  // For each node, whether one of the roots rests on it.
  std::vector<bool> needed_by(std::span<const NodeId> roots) const;

  // Works out the uniform nodes in float64, from the totals that `values` holds already.
  void evaluate_uniform(std::span<const double> given, std::vector<double>& values) const;
  // The same for every node of a tree that reads no field, at one position.
  void evaluate_at(Point position, std::span<const double> given,
                   std::vector<double>& values) const;

 private:
  using Key = std::tuple<Op, std::vector<NodeId>, int, Index, Index, Index, std::uint64_t>;

  std::vector<Node> nodes_;
  std::map<Key, NodeId> known_;
};

}  // namespace voxmill::internal::expression
