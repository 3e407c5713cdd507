#pragma once

#include "expression/rule.hpp"

// A tree, cut into as few sweeps over the volume as its dependencies allow.

namespace voxmill::internal::expression {

// What is done for each voxel in one sweep. Its code is nodes that refer to each other by their
// place in it: a `field` is one of the stage's reads at an offset, a `given` is one of `uniforms`,
// and a `random` is one of `streams`.
struct Pass {
  struct Result {
    std::size_t value;
    // For a write, the channel that it has to be finite for, if any. For a total, its kind.
    std::optional<int> channel{};
    Op op = Op::copy;
  };

  std::vector<Node> code;
  std::vector<NodeId> uniforms;
  std::vector<int> streams;
  // The value of each write is a function that no other write has.
  std::vector<Result> writes;
  std::vector<Result> totals;
  Boundary boundary = Boundary::reflect;
};

struct Stage {
  // Op::copy for a pass, or else a transform. Advection reads its velocity last.
  Op op = Op::copy;
  int index = 0;
  std::vector<NodeId> reads;
  std::vector<NodeId> writes;
  std::vector<NodeId> totals;
  // The stored volumes that no later stage needs.
  std::vector<NodeId> releases;
  Pass pass;
  // It is all that reads the convolution just before it, and can run as that one's link.
  bool can_link = false;
};

struct Plan {
  Tree tree;
  std::vector<Stage> stages;
  // One that is a `field` is handed on with no copy.
  std::vector<NodeId> outputs;
  std::vector<NodeId> plots;
  // The most that are stored at once, beside the fields that it is given.
  Index volumes = 0;
  // A step is one light pass that reads only adjacent voxels, and the volume is large enough for a
  // GPU to gain by taking two at once.
  bool suits_double_steps = false;

  // Whether an output is still a field after one more step, which only hands it on.
  bool outlasts_next_step(NodeId output) const;
};

struct PlanRequest {
  Extent extent;
  Boundary boundary = Boundary::reflect;
  // With this, the plan gives the first state from so many channels. Otherwise it takes a step.
  std::optional<std::size_t> starts_from{};
  bool is_tile = false;
};

Plan make_plan(const Rule& rule, const PlanRequest& request);

}  // namespace voxmill::internal::expression
