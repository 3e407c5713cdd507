#include "expression/tree.hpp"

#include <algorithm>
#include <bit>

namespace voxmill::internal::expression {
namespace {

template <class ValueOf>
double applied(const Node& node, const ValueOf& value_of) {
  std::array<double, 4> operands{};
  std::ranges::transform(node.operands, operands.begin(), value_of);
  return std::apply(function_of(node.op).apply, operands);
}

void evaluate(const Node& node, std::span<const double> given, const std::vector<double>& values,
              double& value) {
  if (node.op == Op::constant) value = node.value;
  if (node.op == Op::given) value = given[node.index];
  if (is_function(node.op)) value = applied(node, [&](NodeId id) { return values[id]; });
}

}  // namespace

const Function& function_of(Op op) {
#define VOXMILL_DESCRIBE(name, operands, value) Function{#name, operands, name##_of<double>},
  static constexpr std::array all{VOXMILL_FUNCTIONS(VOXMILL_DESCRIBE)};
  return all.at(static_cast<std::size_t>(op));
}

NodeId Tree::add(Node node) {
  const auto all_are = [&](auto test) {
    return std::ranges::all_of(node.operands, [&](NodeId id) { return test(nodes_[id]); });
  };
  if (is_function(node.op) && all_are([](const Node& one) { return one.op == Op::constant; }))
    node = {.value = applied(node, [&](NodeId id) { return nodes_[id].value; })};
  node.uniform = node.op == Op::constant || node.op == Op::given || is_total(node.op) ||
                 (is_function(node.op) && all_are([](const Node& one) { return one.uniform; }));
  const auto [entry, is_new] =
      known_.try_emplace({node.op, node.operands, node.index, node.offset.z, node.offset.y,
                          node.offset.x, std::bit_cast<std::uint64_t>(node.value)},
                         nodes_.size());
  if (is_new) nodes_.push_back(std::move(node));
  return entry->second;
}

std::vector<bool> Tree::needed_by(std::span<const NodeId> roots) const {
  std::vector<bool> needed(size());
  for (const NodeId root : roots) needed[root] = true;
  for (NodeId id = size(); id-- > 0;) {
    if (!needed[id]) continue;
    for (const NodeId operand : nodes_[id].operands) needed[operand] = true;
  }
  return needed;
}

void Tree::evaluate_uniform(std::span<const double> given, std::vector<double>& values) const {
  values.resize(size());
  for (NodeId id = 0; id < size(); ++id) {
    if (nodes_[id].uniform) evaluate(nodes_[id], given, values, values[id]);
  }
}

void Tree::evaluate_at(Point position, std::span<const double> given,
                       std::vector<double>& values) const {
  values.resize(size());
  for (NodeId id = 0; id < size(); ++id) {
    const Node& node = nodes_[id];
    evaluate(node, given, values, values[id]);
    if (node.op == Op::position) values[id] = static_cast<double>(position[node.index]);
    if (node.op == Op::random)
      values[id] = random_at(next_key(next_key(node.index, position.z), position.y), position.x);
  }
}

}  // namespace voxmill::internal::expression
