#include "expression/plan.hpp"

#include <algorithm>
#include <set>

namespace voxmill::internal::expression {
namespace {

// Up to this many operations are repeated at each neighbour, to save storing their result.
constexpr int most_repeated = 8;

bool is_stored_anyway(Op op) { return op == Op::field || is_transform(op); }

// The shortest offset that reads the same voxels. It crosses an edge only once.
Index shortest(Index offset, Index length, Boundary boundary) {
  if (boundary == Boundary::zero) return offset;
  if (length == 1) return 0;
  if (boundary == Boundary::nearest || std::abs(offset) < length) return offset;
  if (boundary == Boundary::wrap) return offset % length;
  const Index period = 2 * length - (boundary == Boundary::mirror ? 2 : 0);
  return modulo(offset + period / 2, period) - period / 2;
}

// Rewrites a rule's tree for one extent and boundary.
class Lowering {
 public:
  Lowering(const Rule& rule, const PlanRequest& request, Tree& tree)
      : request_(request), tree_(tree) {
    for (NodeId id = 0; id < rule.tree.size(); ++id) {
      Node node = rule.tree[id];
      for (NodeId& operand : node.operands) operand = lowered[operand];
      if (node.op == Op::field && request.starts_from &&
          std::cmp_greater_equal(node.index, *request.starts_from)) {
        lowered.push_back(lowered[rule.initial[node.index]]);
      } else if (node.op == Op::shifted) {
        for (int axis = 0; axis < 3; ++axis)
          node.offset[axis] = shortest(node.offset[axis], request.extent[axis], request.boundary);
        lowered.push_back(shifted(node.operands[0], node.offset));
      } else {
        lowered.push_back(tree_.add(node));
      }
    }
  }

  std::vector<NodeId> lowered;

 private:
  // NOLINTBEGIN(misc-no-recursion): no deeper than most_repeated
  bool is_repeatable(NodeId id, int& allowance) const {
    const Node& node = tree_[id];
    if (node.uniform || is_stored_anyway(node.op)) return true;
    --allowance;
    return is_cheap(node.op) && allowance >= 0 &&
           std::ranges::all_of(node.operands,
                               [&](NodeId one) { return is_repeatable(one, allowance); });
  }

  NodeId shifted(NodeId id, Point offset) {
    Node node = tree_[id];
    int allowance = most_repeated;
    if (offset == Point{}) return id;
    if (request_.boundary == Boundary::zero || is_stored_anyway(node.op) ||
        !is_repeatable(id, allowance))
      return tree_.add({Op::shifted, {id}, 0, offset});
    if (node.uniform) return id;
    for (NodeId& operand : node.operands) operand = shifted(operand, offset);
    return tree_.add(node);
  }
  // NOLINTEND(misc-no-recursion)

  const PlanRequest& request_;
  Tree& tree_;
};

template <class T>
int place_in(std::vector<T>& list, const T& value) {
  auto found = std::ranges::find(list, value);
  if (found == list.end()) found = list.insert(found, value);
  return static_cast<int>(found - list.begin());
}

// Level n is its transforms and then one pass. A pass computes afresh what no earlier one stored.
class Planner {
 public:
  Planner(Plan& plan, Boundary boundary) : plan_(plan), tree_(plan.tree), boundary_(boundary) {}

  void plan() {
    assign_levels();
    for (int level = 0; level <= last_level_; ++level) {
      add_transforms(level);
      add_pass(level);
    }
    release_volumes();
    std::vector<Stage>& stages = plan_.stages;
    for (std::size_t i = 1; i < stages.size(); ++i) {
      stages[i].can_link = stages[i].totals.empty() && suits_link(stages[i], stages[i - 1]) &&
                           std::ranges::count(stages[i].releases, stages[i - 1].writes[0]) > 0;
    }
  }

 private:
  void assign_levels() {
    std::vector<NodeId> roots = plan_.outputs;
    roots.insert(roots.end(), plan_.plots.begin(), plan_.plots.end());
    needed_ = tree_.needed_by(roots);
    levels_.resize(tree_.size());
    for (NodeId id = 0; id < tree_.size(); ++id) {
      const Node& node = tree_[id];
      if (!needed_[id]) continue;
      for (const NodeId operand : node.operands) {
        const bool is_stored = (node.op == Op::shifted || is_transform(node.op)) &&
                               !is_stored_anyway(tree_[operand].op);
        if (is_stored) written_at_.emplace(operand, levels_[operand]);
        levels_[id] = std::max(levels_[id], levels_[operand] + (is_stored ? 1 : 0));
      }
      if (is_total(node.op)) last_level_ = std::max(last_level_, levels_[id]);
      if (is_total(node.op)) ++levels_[id];
    }
    for (const NodeId id : plan_.outputs) last_level_ = std::max(last_level_, levels_[id]);
    for (const NodeId id : plan_.outputs) {
      if (tree_[id].op != Op::field) written_at_.emplace(id, last_level_);
    }
  }

  void add_transforms(int level) {
    std::vector<NodeId> all;
    for (NodeId id = 0; id < tree_.size(); ++id) {
      if (needed_[id] && levels_[id] == level && is_transform(tree_[id].op)) all.push_back(id);
    }
    for (std::span<const NodeId> left = all; !left.empty();) {
      const Node& first = tree_[left[0]];
      const auto joins = [&](NodeId id) {
        const Node& node = tree_[id];
        return node.op == Op::advect && node.operands[0] < left[0] &&
               std::equal(node.operands.begin() + 1, node.operands.end(),
                          first.operands.begin() + 1, first.operands.end());
      };
      const std::size_t count =
          left.size() >= 3 && std::ranges::all_of(left.first(3), joins) ? 3 : 1;
      Stage stage{first.op, first.index};
      for (const NodeId id : left.first(count)) {
        stage.reads.push_back(tree_[id].operands[0]);
        stage.writes.push_back(id);
      }
      stage.reads.insert(stage.reads.end(), first.operands.begin() + 1, first.operands.end());
      add(std::move(stage));
      left = left.subspan(count);
    }
  }

  void add(Stage stage) {
    stored_.insert(stage.writes.begin(), stage.writes.end());
    if (!stage.writes.empty() || !stage.totals.empty()) plan_.stages.push_back(std::move(stage));
  }

  static bool suits_link(const Stage& stage, const Stage& before) {
    return stage.op == Op::copy && before.op == Op::convolve &&
           std::ranges::count(stage.reads, before.writes[0]) > 0 &&
           std::ranges::all_of(stage.pass.code,
                               [](const Node& node) { return node.offset == Point{}; });
  }

  void add_pass(int level) {
    std::vector<NodeId> writes;
    std::vector<NodeId> totals;
    for (const auto& [id, at] : written_at_) {
      if (at == level) writes.push_back(id);
    }
    for (NodeId id = 0; id < tree_.size(); ++id) {
      if (needed_[id] && is_total(tree_[id].op) && levels_[id] == level + 1)
        waiting_totals_.push_back(id);
    }
    // A total that is only plotted can wait for a pass that is made anyway.
    const auto feeds = tree_.needed_by(plan_.outputs);
    const auto is_urgent = [&](NodeId id) { return feeds[id] || feeds_total(id); };
    if (!writes.empty() || level == last_level_ || std::ranges::any_of(waiting_totals_, is_urgent))
      totals = std::exchange(waiting_totals_, {});
    Stage alone = pass_for(writes, {});
    if (!plan_.stages.empty() && suits_link(alone, plan_.stages.back())) {
      add(std::move(alone));
      writes.clear();
    }
    add(pass_for(writes, totals));
  }

  bool feeds_total(NodeId total) const {
    std::vector<NodeId> operands;
    for (NodeId id = total + 1; id < tree_.size(); ++id) {
      if (needed_[id] && is_total(tree_[id].op)) operands.push_back(tree_[id].operands[0]);
    }
    return tree_.needed_by(operands)[total];
  }

  bool is_read(NodeId id) const { return tree_[id].op == Op::field || stored_.contains(id); }

  Stage pass_for(const std::vector<NodeId>& writes, const std::vector<NodeId>& totals) const {
    Stage stage{.writes = writes, .totals = totals, .pass = {.boundary = boundary_}};
    Pass& pass = stage.pass;
    std::vector<bool> used(tree_.size());
    for (const NodeId id : writes) used[id] = true;
    for (const NodeId id : totals) used[tree_[id].operands[0]] = true;
    for (NodeId id = tree_.size(); id-- > 0;) {
      if (!used[id] || is_read(id) || tree_[id].uniform || !is_function(tree_[id].op)) continue;
      for (const NodeId operand : tree_[id].operands) used[operand] = true;
    }
    std::vector<std::size_t> values(tree_.size());
    for (NodeId id = 0; id < tree_.size(); ++id) {
      if (!used[id]) continue;
      values[id] = pass.code.size();
      pass.code.push_back(instruction_for(id, values, stage));
    }
    for (const NodeId id : writes) {
      Pass::Result& write = pass.writes.emplace_back(Pass::Result{values[id]});
      if (const auto output = std::ranges::find(plan_.outputs, id); output != plan_.outputs.end())
        write.channel = static_cast<int>(output - plan_.outputs.begin());
      if (is_function(pass.code[write.value].op)) continue;
      pass.code.push_back({Op::copy, {write.value}});
      write.value = pass.code.size() - 1;
    }
    for (const NodeId id : totals)
      pass.totals.push_back({.value = values[tree_[id].operands[0]], .op = tree_[id].op});
    return stage;
  }

  Node instruction_for(NodeId id, const std::vector<std::size_t>& values, Stage& stage) const {
    Node node = tree_[id];
    if (node.uniform) return {Op::given, {}, place_in(stage.pass.uniforms, id)};
    if (is_read(id)) return {Op::field, {}, place_in(stage.reads, id)};
    if (node.op == Op::shifted)
      return {Op::field, {}, place_in(stage.reads, node.operands[0]), node.offset};
    if (node.op == Op::random) node.index = place_in(stage.pass.streams, node.index);
    for (NodeId& operand : node.operands) operand = values[operand];
    return node;
  }

  void release_volumes() {
    std::map<NodeId, Stage*> last_use;
    for (Stage& stage : plan_.stages) {
      for (const NodeId id : stage.writes) last_use[id] = &stage;
      for (const NodeId id : stage.reads) last_use[id] = &stage;
    }
    for (const auto& [id, stage] : last_use) {
      if (tree_[id].op != Op::field && std::ranges::count(plan_.outputs, id) == 0)
        stage->releases.push_back(id);
    }
    Index held = 0;
    for (const Stage& stage : plan_.stages) {
      held += std::ssize(stage.writes);
      plan_.volumes = std::max(plan_.volumes, held);
      held -= std::ssize(stage.releases);
    }
  }

  Plan& plan_;
  const Tree& tree_;
  Boundary boundary_;
  std::vector<bool> needed_;
  // The first level whose pass can use each node.
  std::vector<int> levels_;
  int last_level_ = 0;
  std::map<NodeId, int> written_at_;
  std::set<NodeId> stored_;
  std::vector<NodeId> waiting_totals_;
};

bool suits_double_steps(const Plan& plan, const PlanRequest& request) {
  const auto [z, y, x] = request.extent;
  if (request.starts_from || request.is_tile || plan.stages.size() != 1 ||
      request.extent.count() < 1 << 23 || std::min(z, y) < 24 || y * x >= 1 << 29 ||
      4 * x < 3 * round_up(x, 128) || (x % 4 != 0 && request.boundary == Boundary::wrap))
    return false;
  const Stage& stage = plan.stages[0];
  const auto is_light = [](const Node& node) {
    const Point by = node.offset;
    return (is_cheap(node.op) || !is_function(node.op)) && node.op != Op::random &&
           std::max({std::abs(by.z), std::abs(by.y), std::abs(by.x)}) <= 1;
  };
  return stage.op == Op::copy && !stage.writes.empty() && stage.writes.size() <= 2 &&
         stage.pass.code.size() <= 100 && std::ranges::all_of(stage.pass.code, is_light);
}

}  // namespace

bool Plan::outlasts_next_step(NodeId output) const {
  return std::ranges::any_of(outputs, [&](NodeId id) {
    return tree[id].op == Op::field && outputs[tree[id].index] == output;
  });
}

Plan make_plan(const Rule& rule, const PlanRequest& request) {
  Plan plan;
  const std::vector<NodeId> lowered = Lowering(rule, request, plan.tree).lowered;
  for (std::size_t channel = 0; channel < rule.next.size(); ++channel) {
    NodeId id = lowered[request.starts_from ? rule.initial[channel] : rule.next[channel]];
    if (channel < request.starts_from.value_or(0))
      id = plan.tree.leaf(Op::field, static_cast<int>(channel));
    // Only a pass checks what it writes.
    plan.outputs.push_back(is_transform(plan.tree[id].op) ? plan.tree.apply(Op::copy, {id}) : id);
  }
  for (const Curve& curve : rule.plots) {
    if (!request.starts_from) plan.plots.push_back(lowered[curve.node]);
  }
  Planner(plan, request.boundary).plan();
  plan.suits_double_steps = suits_double_steps(plan, request);
  return plan;
}

}  // namespace voxmill::internal::expression
