#pragma once

#include "exec/node.hpp"
#include "exec/program.hpp"

namespace voxmill::internal::exec {

// A program bound to one input: what each step reads, and the geometry of what it gives.
class Graph {
 public:
  // Gives the whole of a node's volume, or its table or transform.
  using ValueOf = std::function<Value(NodeId node, std::size_t output)>;
  // Lets a step's operation study its inputs.
  using StudyOf = std::function<Study(const Node& node)>;

  static constexpr NodeId input = 0;
  static NodeId node_of(StepId step) { return step + 1; }

  Graph(std::shared_ptr<const Program> program, Files& files);

  const Program& program() const { return *program_; }
  Nodes nodes() const { return nodes_; }
  Node& operator[](NodeId id) { return nodes_.at(id); }

  // With a `window`, the steps see that much of the source. Says whether they see another kind of
  // volume than before.
  bool set_input(std::shared_ptr<Source> source, std::optional<Extent> window = std::nullopt);
  // Stands for a step's result; either may be missing.
  void supply(StepId step, std::shared_ptr<Source> source, std::optional<Results> results);
  void unbind(StepId step) { nodes_[node_of(step)] = {}; }
  bool is_bound(StepId step) const;
  // Once the steps that it uses are bound. Throws if it does not suit them.
  void bind(StepId step, const ValueOf& value_of, const StudyOf& study_of, Monitor& monitor);
  // Gives the steps that the goal needs their leaner operations. Says whether any has one.
  bool make_leaner(NodeId goal, Monitor& monitor);

  // The goal's node, unless the program settles late.
  const Node* bind_without_computing(StepId goal, Monitor& monitor);

 private:
  NodeId node_for(const Argument& argument, Monitor& monitor);
  NodeId node_without_voxels(const Geometry& geometry);
  void pair_inputs(const Node& node, Monitor& monitor) const;
  void choose_types(Node& node, const OperationType& type) const;

  std::shared_ptr<const Program> program_;
  Files& files_;
  // The input, the steps, and then the files and volumes that they name.
  std::vector<Node> nodes_;
};

}  // namespace voxmill::internal::exec
