#pragma once

#include <span>

#include "exec/source.hpp"
#include "ops/operation.hpp"

namespace voxmill::internal::exec {

using NodeId = std::size_t;

// A volume that is read, or a step whose inputs are known.
struct Node {
  struct Input {
    NodeId node;
    std::string name;
  };

  std::string name;
  // Null for a volume that is only read, and for a step that is not bound yet.
  std::shared_ptr<const Operation> operation;
  // Those that it gets part by part, as Need numbers them.
  std::vector<Input> inputs;
  Footprint footprint;
  bool gives_volume = true;
  // It gives a table or a transform for each item.
  bool reduces = false;
  bool tables_span_channels = false;
  // The type that holds its values, and the one that its result has unless another is asked for.
  DType exact = DType::float32;
  DType usual = DType::float32;
  // Set once its voxels are had.
  std::shared_ptr<Source> source;
  std::optional<Results> results;

  const Geometry& geometry() const { return footprint.output; }
  Extent extent() const { return geometry().shape.extent(); }
  Access access() const;
  bool passes_through(Index channel) const {
    return !footprint.passes_through.empty() && footprint.passes_through[channel];
  }
};

using Nodes = std::span<const Node>;

// As Item has it.
std::optional<DType> label_type(Nodes nodes, const Node& node);
// The fields of the item that gives a part. They lie within their inputs, unless those wrap round.
std::vector<Need> needs_of(Nodes nodes, const Node& node, const Part& part);
// The goal and the steps that it needs and that are not had, each after its inputs.
std::vector<NodeId> to_compute(Nodes nodes, NodeId goal);
// How many of the goal's channels come from the same work.
Index channels_together(Nodes nodes, NodeId goal);

}  // namespace voxmill::internal::exec
