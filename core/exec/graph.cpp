#include "exec/graph.hpp"

#include <algorithm>

namespace voxmill::internal::exec {
namespace {

Node node_to_read(std::shared_ptr<Source> source) {
  const DType dtype = source->dtype();
  return {.footprint = {.output = source->geometry()},
          .exact = dtype,
          .usual = dtype,
          .source = std::move(source)};
}

}  // namespace

Graph::Graph(std::shared_ptr<const Program> program, Files& files)
    : program_(std::move(program)), files_(files), nodes_(program_->size() + 1) {}

bool Graph::set_input(std::shared_ptr<Source> source, std::optional<Extent> window) {
  Node next = source ? node_to_read(std::move(source)) : Node();
  if (window) next.footprint.output = with_extent(next.geometry(), *window);
  const bool differs =
      next.geometry() != nodes_[input].geometry() || next.exact != nodes_[input].exact;
  nodes_[input] = std::move(next);
  return differs;
}

void Graph::supply(StepId step, std::shared_ptr<Source> source, std::optional<Results> results) {
  Node& node = nodes_[node_of(step)];
  node = source ? node_to_read(std::move(source)) : Node{.gives_volume = false};
  node.name = (*program_)[step].type->name;
  node.results = std::move(results);
}

bool Graph::is_bound(StepId step) const { return !nodes_[node_of(step)].name.empty(); }

NodeId Graph::node_for(const Argument& argument, Monitor& monitor) {
  if (const auto link = program_->link_of(argument)) {
    if (link->step) return node_of(*link->step);
    if (!nodes_[input].source) throw UsageError("a step reads {}, and there is none", input_link);
    return input;
  }
  auto source = argument.volume ? std::make_shared<Source>(argument.volume)
                                : files_.open(argument.text, monitor);
  for (NodeId id = program_->size() + 1; id < nodes_.size(); ++id) {
    const auto& known = nodes_[id].source;
    if (known == source || (argument.volume && known->volume() == argument.volume)) return id;
  }
  nodes_.push_back(node_to_read(std::move(source)));
  return nodes_.size() - 1;
}

NodeId Graph::node_without_voxels(const Geometry& geometry) {
  const auto view = [](Index, Index) -> ConstStridedView {
    throw std::logic_error("a step reads a grid that it made itself");
  };
  nodes_.push_back(node_to_read(std::make_shared<Source>(geometry, DType::float32, view)));
  return nodes_.size() - 1;
}

void Graph::bind(StepId step, const ValueOf& value_of, const StudyOf& study_of, Monitor& monitor) {
  const ProgramStep& given = (*program_)[step];
  const OperationType& type = *given.type;
  Node node{.name = type.name,
            .operation = given.operation,
            .gives_volume = type.gives == ValueKind::volume};
  node.reduces = !node.gives_volume || (!type.further_outputs.empty() && !type.studies);
  node.tables_span_channels =
      std::ranges::any_of(type.further_outputs, &FurtherOutput::spans_channels);
  if (type.reads_input(given.arguments))
    node.inputs.push_back({node_for(given.input, monitor), "input"});
  for (const Parameter& parameter : type.parameters) {
    const auto found = given.arguments.find(parameter.name);
    if (!parameter.by_parts || parameter.is_grid_only || found == given.arguments.end()) continue;
    for_each_listed(found->second, [&](const Argument& one) {
      if (one.volume || names_port(parameter, one))
        node.inputs.push_back({node_for(one, monitor), parameter.name});
    });
  }
  const auto bring = [&](const Parameter& parameter, Argument& argument) {
    if (parameter.by_parts) {
      const NodeId id = node_for(argument, monitor);
      argument.geometry = std::make_shared<const Geometry>(nodes_[id].geometry());
    } else if (const auto link = program_->link_of(argument)) {
      const Value value = value_of(node_for(argument, monitor), link->output);
      if (const auto* transform = std::get_if<Transform>(&value)) {
        argument.transform = std::make_shared<const Transform>(*transform);
      } else {
        argument.volume = std::get<VolumeArgument>(value);
      }
    }
  };
  if (!node.operation) node.operation = program_->configure(step, files_, monitor, bring);

  if (type.on_host) {
    const auto whole =
        type.takes_input ? std::get<VolumeArgument>(value_of(node.inputs[0].node, 0)) : nullptr;
    Results results = node.operation->compute(whole.get(), monitor);
    const auto* volume = std::get_if<VolumeArgument>(&results.values.at(0));
    supply(step, volume ? std::make_shared<Source>(*volume) : nullptr, results);
    return;
  }
  if (const auto grid = node.operation->own_grid())
    node.inputs.insert(node.inputs.begin(), {node_without_voxels(*grid), "input"});
  if (type.studies) {
    Study study = study_of(node);
    node.operation = study.operation;
    node.results = std::move(study.results);
  }
  const Geometry& first = nodes_[node.inputs.at(0).node].geometry();
  node.operation->check(first, monitor);
  node.footprint = node.operation->footprint(first);
  if (!node.footprint.needs && node.inputs.size() > 1) pair_inputs(node, monitor);
  choose_types(node, type);
  nodes_[node_of(step)] = std::move(node);
}

void Graph::pair_inputs(const Node& node, Monitor& monitor) const {
  const Geometry& first = nodes_[node.inputs[0].node].geometry();
  const Index channels = node.footprint.item_others;
  Shape full = first.shape;
  full.c = full.c / node.footprint.item_inputs * channels;
  for (const auto& [id, name] : std::span(node.inputs).subspan(1)) {
    const Shape& shape = nodes_[id].geometry().shape;
    for (const auto side : {&Shape::t, &Shape::c, &Shape::z, &Shape::y, &Shape::x}) {
      if (shape.*side == full.*side || shape.*side == (side == &Shape::c ? channels : 1)) continue;
      throw Error("--{} is {} and the input is {}, but each of its sides must be the input's or 1",
                  name, to_string(shape), to_string(first.shape));
    }
    warn_if_misaligned(first, nodes_[id].geometry(), monitor);
  }
}

void Graph::choose_types(Node& node, const OperationType& type) const {
  node.usual = node.footprint.dtype.value_or(DType::float32);
  if (!node.footprint.moves_values) return;
  node.exact = nodes_[node.inputs[0].node].exact;
  node.usual = nodes_[node.inputs[0].node].usual;
  for (const Node::Input& one : node.inputs) {
    node.exact = common_type(node.exact, nodes_[one.node].exact);
    node.usual = common_type(node.usual, nodes_[one.node].usual);
  }
  if (node.footprint.fill != 0 && !is_wide(node.exact)) node.exact = DType::float32;
  if (node.footprint.fill < 0) node.exact = common_type(node.exact, DType::int8);
  const bool has_labels = node.geometry().labels && node.footprint.fill == 0;
  if (!type.keeps_type && !has_labels)
    node.usual = is_integer(node.exact) && is_wide(node.exact) ? node.exact : DType::float32;
}

bool Graph::make_leaner(NodeId goal, Monitor& monitor) {
  bool any = false;
  for (const NodeId id : to_compute(nodes_, goal)) {
    Node& node = nodes_[id];
    const auto leaner = node.operation->leaner(monitor);
    if (!leaner) continue;
    node.operation = leaner;
    node.footprint = leaner->footprint(nodes_[node.inputs.at(0).node].geometry());
    any = true;
  }
  return any;
}

const Node* Graph::bind_without_computing(StepId goal, Monitor& monitor) {
  if (program_->settles_late(goal)) return nullptr;
  for (const StepId step : program_->order(goal, [&](StepId one) { return is_bound(one); }))
    bind(step, {}, {}, monitor);
  return &nodes_[node_of(goal)];
}

}  // namespace voxmill::internal::exec
