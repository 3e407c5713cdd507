#include "ops/rules/setup.hpp"

#include <algorithm>
#include <set>

#include "ops/rules/poisson.hpp"

namespace voxmill::internal::ops {
namespace {

using expression::NodeId;
using expression::Op;

// Passes count positions in 32 bits, and give them in float32.
constexpr Index longest_side = Index{1} << 24;

Extent widest(Extent a, Extent b) {
  return {std::max(a.z, b.z), std::max(a.y, b.y), std::max(a.x, b.x)};
}

// How far from a voxel the nodes of a tree read.
class Reaches {
 public:
  Reaches(const RuleSetup& setup, const expression::Tree& tree) : setup_(setup), tree_(tree) {
    tree.evaluate_uniform(setup.given, values_);
    for (NodeId id = 0; id < tree.size(); ++id) {
      Reach reach = own(tree[id]);
      Extent furthest;
      for (const NodeId operand : tree[id].operands) {
        furthest = widest(furthest, all_[operand].voxels);
        if (reach.unbounded_by.empty()) reach.unbounded_by = all_[operand].unbounded_by;
      }
      for (int axis = 0; axis < 3; ++axis)
        reach.voxels[axis] = std::min(reach.voxels[axis] + furthest[axis], setup.whole[axis]);
      all_.push_back(reach);
    }
  }

  struct Reach {
    Extent voxels;
    std::string_view unbounded_by{};
  };

  // Tiles can add up the totals that are only plotted.
  Reach of(const expression::Plan& plan) const {
    std::vector<NodeId> roots = plan.outputs;
    const std::vector<bool> plotted = tree_.needed_by(plan.plots);
    for (NodeId id = 0; id < tree_.size(); ++id) {
      if (plotted[id] && is_total(tree_[id].op)) roots.push_back(tree_[id].operands[0]);
    }
    Reach reach;
    for (const NodeId id : roots) {
      reach.voxels = widest(reach.voxels, all_[id].voxels);
      if (reach.unbounded_by.empty()) reach.unbounded_by = all_[id].unbounded_by;
    }
    return reach;
  }

 private:
  Reach own(const expression::Node& node) const {
    if (is_total(node.op)) return {{}, "with a sum, mean, min or max over the volume"};
    if (node.op == Op::poisson) return {{}, "with poisson or project"};
    Point far = node.offset;
    if (node.op == Op::convolve) far = setup_.kernels.at(node.index)->extent().centre();
    for (int axis = 0; axis < 3 && node.op == Op::advect; ++axis) {
      const NodeId speed = node.operands.at(3 - axis);
      if (!is_steady(speed)) return {{}, "with advect by a velocity that varies"};
      far[axis] = 1 + static_cast<Index>(std::fmin(std::abs(values_[speed]), 1e9));
    }
    return {{std::abs(far.z), std::abs(far.y), std::abs(far.x)}};
  }

  bool is_steady(NodeId root) const {
    const std::vector<bool> needed = tree_.needed_by(std::array{root});
    for (NodeId id = 0; id <= root; ++id) {
      const expression::Node& node = tree_[id];
      const bool is_step = node.op == Op::given && node.index == expression::given_step;
      if (needed[id] && (!node.uniform || is_step || is_total(node.op))) return false;
    }
    return true;
  }

  const RuleSetup& setup_;
  const expression::Tree& tree_;
  std::vector<double> values_;
  std::vector<Reach> all_;
};

}  // namespace

RuleSetup::RuleSetup(const Script& script, expression::Rule parsed, const RuleOptions& options,
                     const Geometry& input)
    : rule(std::move(parsed)),
      boundary(options.boundary.value_or(rule.boundary.value_or(Boundary::reflect))),
      whole(input.shape.extent()),
      key(next_key(0, options.seed)),
      given(given_numbers(rule, options.set)),
      kernels(script.kernels(rule, given, input)) {
  if (std::max({whole.z, whole.y, whole.x}) > longest_side)
    throw UsageError("{} takes sides of at most {} voxels", script.label, longest_side);
  given[expression::given_seed] = static_cast<double>(key >> 40U);
  given[expression::given_walls] = boundary == Boundary::reflect ? 1 : 0;
  for (int axis = 0; axis < 3; ++axis)
    given[expression::given_sides + axis] = static_cast<double>(whole[axis]);
  for (NodeId id = 0; id < rule.tree.size(); ++id) {
    if (rule.tree[id].op == Op::poisson && boundary != Boundary::wrap &&
        boundary != Boundary::reflect)
      throw about("boundary", UsageError("poisson and project need --boundary wrap or reflect"));
  }
}

void RuleSetup::complete(Footprint& footprint, std::span<const expression::Plan> plans) const {
  Extent reach;
  std::set<std::pair<Op, int>> transforms;
  for (const expression::Plan& plan : plans) {
    const Reaches::Reach own = Reaches(*this, plan.tree).of(plan);
    for (int axis = 0; axis < 3; ++axis) reach[axis] += own.voxels[axis];
    if (footprint.why_whole.empty()) footprint.why_whole = own.unbounded_by;
    for (const expression::Stage& stage : plan.stages) {
      const bool advects = stage.op == Op::advect;
      transforms.emplace(stage.op, advects ? static_cast<int>(stage.writes.size()) : stage.index);
    }
  }
  if (footprint.why_whole.empty()) footprint.reach = reach;
  footprint.wraps = boundary == Boundary::wrap;
  footprint.uses_position = true;
  for (const auto& [op, index] : transforms) {
    if (op == Op::poisson)
      footprint.memory = footprint.memory + PoissonSolver::memory(whole, boundary);
    if (op == Op::advect)
      footprint.memory = footprint.memory + float_volumes(whole, index == 1 ? 1 : 8);
    if (op != Op::convolve) continue;
    const ConvolutionJob job{whole, *kernels.at(index), boundary};
    footprint.cpu_scratch = footprint.cpu_scratch + job.scratch_on(DeviceKind::cpu);
    footprint.gpu_scratch = footprint.gpu_scratch + job.scratch_on(DeviceKind::cuda);
  }
}

}  // namespace voxmill::internal::ops
