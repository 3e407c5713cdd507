#include "exec/node.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "exec/words.hpp"

namespace voxmill::internal::exec {
namespace {

// The same box of each input. A further one is repeated along any axis on which it has one value.
std::vector<Need> same_grid_needs(Nodes nodes, const Node& node, const Part& part) {
  const Footprint& footprint = node.footprint;
  const Index item = part.channel / footprint.item_outputs;
  std::vector<Need> needs;
  for (std::size_t input = 0; input < node.inputs.size(); ++input) {
    const Shape& shape = nodes[node.inputs[input].node].geometry().shape;
    Box box = part.box;
    for (int axis = 0; axis < 3; ++axis) {
      if (shape.extent()[axis] == node.extent()[axis]) continue;
      box.corner[axis] = 0;
      box.extent[axis] = shape.extent()[axis];
    }
    const Index count = input == 0 ? footprint.item_inputs : footprint.item_others;
    for (Index c = 0; c < count; ++c) {
      needs.push_back({input,
                       {shape.t == 1 ? 0 : part.time_point / footprint.records,
                        shape.c == count ? c : item * count + c, box}});
    }
  }
  return needs;
}

}  // namespace

Access Node::access() const {
  if (footprint.needs_whole || (!footprint.reach && !footprint.needs)) return Access::whole;
  if (footprint.steps_alone > 0) return Access::exchanges;
  return reduces ? Access::reduces : Access::streams;
}

std::optional<DType> label_type(Nodes nodes, const Node& node) {
  if (!node.footprint.label_input) return std::nullopt;
  const DType type = nodes[node.inputs.at(*node.footprint.label_input).node].exact;
  return is_wide(type) && is_integer(type) ? std::optional(type) : std::nullopt;
}

std::vector<Need> needs_of(Nodes nodes, const Node& node, const Part& part) {
  if (!node.footprint.needs) return same_grid_needs(nodes, node, part);
  std::vector<Need> needs;
  for (Need need : node.footprint.needs(part)) {
    const Extent whole = nodes[node.inputs.at(need.input).node].extent();
    auto& [corner, extent] = need.part.box;
    for (int axis = 0; axis < 3; ++axis) {
      extent[axis] = std::min(extent[axis], whole[axis]);
      corner[axis] = std::clamp<Index>(corner[axis], 0, whole[axis] - extent[axis]);
    }
    const auto type =
        need.input == node.footprint.label_input ? label_type(nodes, node) : std::nullopt;
    if (!type) needs.push_back(need);
    for (int word = 0; type && word < words_in(*type); ++word)
      needs.push_back({need.input, need.part, word});
  }
  return needs;
}

std::vector<NodeId> to_compute(Nodes nodes, NodeId goal) {
  std::vector<NodeId> sorted;
  std::set<NodeId> entered;
  std::vector<std::pair<NodeId, bool>> stack{{goal, false}};
  while (!stack.empty()) {
    const auto [id, leaving] = stack.back();
    stack.pop_back();
    if (leaving) sorted.push_back(id);
    if (leaving || nodes[id].source || !entered.insert(id).second) continue;
    stack.emplace_back(id, true);
    for (const Node::Input& input : nodes[id].inputs) stack.emplace_back(input.node, false);
  }
  return sorted;
}

Index channels_together(Nodes nodes, NodeId goal) {
  std::map<NodeId, Index> together;
  for (const NodeId id : to_compute(nodes, goal)) {
    const Footprint& step = nodes[id].footprint;
    const Index before = std::max<Index>(together[nodes[id].inputs.at(0).node], 1);
    const Index inputs = std::max<Index>(step.item_inputs, 1);
    const Index count = std::lcm(before, inputs) / inputs * step.item_outputs;
    together[id] = step.output.shape.c % count == 0 ? count : step.item_outputs;
  }
  return std::max<Index>(together[goal], 1);
}

}  // namespace voxmill::internal::exec
