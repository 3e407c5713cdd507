#include "ops/rules/machine.hpp"

#include <algorithm>
#include <bit>

#include "backend/field_tools.hpp"
#include "backend/loops.hpp"
#include "build_options.hpp"
#include "kernels/advection.hpp"
#include "kernels/rule_terms.hpp"
#include "ops/convolution/scaling.hpp"

namespace voxmill::internal::ops {
namespace {

using expression::NodeId;
using expression::Op;

// As an int it is above every code, and as a float it is an ordinary number.
constexpr float nothing_failed = 1;
constexpr int codes_per_step = expression::most_channels;

PerAxis<int> narrowed(Point p) {
  return {static_cast<int>(p.z), static_cast<int>(p.y), static_cast<int>(p.x)};
}

std::optional<std::size_t> place_of(const std::vector<NodeId>& nodes, NodeId node) {
  const auto found = std::ranges::find(nodes, node);
  return found == nodes.end() ? std::nullopt : std::optional<std::size_t>(found - nodes.begin());
}

bool holds(std::span<const ConstField> fields, const float* data) {
  return std::ranges::count(fields, data, &ConstField::data) > 0;
}

}  // namespace

RuleMachine::RuleMachine(Device& device, RuleSetup setup, Extent window,
                         std::vector<expression::Plan> plans, Index buffers)
    : device_(device),
      setup_(std::move(setup)),
      window_(window),
      failure_(device.allocate({1, 1, 1})) {
  while (std::ssize(pool_) < std::max<Index>(buffers, 1)) pool_.push_back(device.allocate(window));
  Extent totals(1, 1, 1);
  for (expression::Plan& plan : plans) {
    Program& program = programs_.emplace_back(std::move(plan));
    for (std::size_t number = 0; number < program.plan.stages.size(); ++number) {
      prepare(program, number);
      const Index count = std::ssize(program.plan.stages[number].totals);
      if (count > 0)
        totals = {1, std::max(totals.y, count),
                  std::max(totals.x, program.passes[number]->parts())};
    }
#if VOXMILL_CUDA
    if (program.plan.suits_double_steps && device.info().kind == DeviceKind::cuda)
      program.double_step = compile_double_step(device, program.plan, window);
#endif
    if (!program.double_step) continue;
    const expression::Stage& stage = program.plan.stages[0];
    totals = {1, std::max(totals.y, 2 * std::ssize(stage.totals)),
              std::max(totals.x, program.double_step->parts())};
    for (const NodeId id : stage.writes) {
      if (program.plan.outlasts_next_step(id)) pool_.push_back(device.allocate(window));
    }
  }
  partial_totals_ = device.allocate<double>(totals);
  fill(device, failure_, nothing_failed);
}

Convolution& RuleMachine::convolution(int kernel) {
  std::unique_ptr<Convolution>& made = convolutions_[kernel];
  if (!made) {
    const Volume& weights = *setup_.kernels.at(kernel);
    made = ConvolutionJob{window_, weights, setup_.boundary}.prepare(convolvers_);
    made->load(weights.view());
  }
  return *made;
}

void RuleMachine::prepare(Program& program, std::size_t number) {
  const expression::Stage& stage = program.plan.stages[number];
  auto& pass = program.passes.emplace_back();
  [[maybe_unused]] auto& link = program.links.emplace_back();
  if (stage.op == Op::convolve) convolution(stage.index);
  if (stage.op == Op::poisson)
    solvers_.try_emplace(stage.index, convolvers_, window_, setup_.boundary, stage.index);
  if (stage.op == Op::advect) {
    const Extent largest = device_.largest_texture();
    if (window_.z > largest.z || window_.y > largest.y || window_.x > largest.x) {
      throw Error("advect needs a texture, which on this GPU holds at most {}. Use --device cpu",
                  to_string(largest));
    }
    if (stage.writes.size() == 1 && !scalar_texture_)
      scalar_texture_ = device_.make_texture<float>(window_);
    if (stage.writes.size() == 3 && !vector_texture_) {
      vector_texture_ = device_.make_texture<Texel4>(window_);
      texels_ = device_.allocate<Texel4>(window_);
    }
  }
  if (stage.op != Op::copy) return;
#if VOXMILL_CUDA
  if (device_.info().kind == DeviceKind::cuda) {
    if (const auto linking = linking_for(program.plan, number)) {
      pass = compile_as_link(stage, window_, *linking);
      if (pass) link.emplace(*linking);
    }
    if (!pass) pass = compile_for_gpu(device_, stage, window_);
    return;
  }
#endif
  pass = compile_for_cpu(stage.pass, window_);
}

// A link hands on what the next convolution reads, in this step or at the start of the next.
std::optional<expression::Linking> RuleMachine::linking_for(const expression::Plan& plan,
                                                            std::size_t number) {
  const expression::Stage& stage = plan.stages[number];
  if (!stage.can_link) return std::nullopt;
  const expression::Stage& before = plan.stages[number - 1];
  Convolver* convolver = convolution(before.index).convolver();
  if (convolver == nullptr) return std::nullopt;
  expression::Linking linking{*convolver, place_of(stage.reads, before.writes[0]).value_or(0)};
  const auto later =
      std::find_if(plan.stages.begin() + static_cast<Index>(number), plan.stages.end(),
                   [](const expression::Stage& one) { return one.op != Op::copy; });
  const expression::Stage& next = later == plan.stages.end() ? plan.stages[0] : *later;
  if (next.op != Op::convolve || convolution(next.index).convolver() != convolver) return linking;
  NodeId wanted = next.reads[0];
  if (later == plan.stages.end()) {
    const expression::Node& field = plan.tree[wanted];
    if (std::cmp_greater_equal(field.index, plan.outputs.size())) return linking;
    wanted = plan.outputs[field.index];
  }
  linking.passed_on = place_of(stage.writes, wanted);
  linking.stores_passed_on = &next != &stage + 1 || !place_of(next.releases, wanted);
  return linking;
}

bool RuleMachine::ready() const {
  return std::ranges::all_of(programs_, [](const Program& program) {
    return std::ranges::all_of(program.passes,
                               [](const auto& pass) { return !pass || pass->ready(); });
  });
}

void RuleMachine::wait(std::size_t number, const Monitor& monitor) const {
  for (const auto& pass : programs_.at(number).passes) {
    if (pass) pass->wait(monitor);
  }
}

Field RuleMachine::unused_buffer(const Channels& fields) {
  for (const Field buffer : pool_) {
    if (holds(fields, buffer.data) || holds(stored_, buffer.data)) continue;
    if (buffer.data == loaded_.second) loaded_ = {};
    return buffer;
  }
  throw std::logic_error("a rule needs more buffers than its plan says");
}

Field RuleMachine::written(NodeId node) const {
  const ConstField& field = stored_[node];
  return {const_cast<float*>(field.data), field.extent, field.row_stride, field.plane_stride};
}

void RuleMachine::begin(Program& program, const Channels& fields, const Moment& moment) {
  const expression::Tree& tree = program.plan.tree;
  if (!first_unchecked_step_ && !program.plan.stages.empty()) first_unchecked_step_ = moment.step;
  latest_step_ = moment.step;
  setup_.given[expression::given_step] = static_cast<double>(moment.step);
  tree.evaluate_uniform(setup_.given, program.values);
  stored_.assign(tree.size(), {});
  for (NodeId id = 0; id < tree.size(); ++id) {
    if (tree[id].op == Op::field) stored_[id] = fields.at(tree[id].index);
  }
}

void RuleMachine::place_writes(const Program& program, const expression::Stage& stage,
                               const Channels& held, const Moment& moment) {
  for (const NodeId id : stage.writes) {
    const auto output = moment.targets.empty() ? std::nullopt : place_of(program.plan.outputs, id);
    stored_[id] = output ? moment.targets[*output] : unused_buffer(held);
  }
}

Channels RuleMachine::end(const Program& program) {
  Channels outputs;
  for (const NodeId id : program.plan.outputs) outputs.push_back(stored_[id]);
  stored_.clear();
  return outputs;
}

Channels RuleMachine::run_twice(std::size_t number, const Channels& fields, Moment moment,
                                std::vector<double>& earlier) {
  Program& program = programs_.at(number);
  const expression::Stage& stage = program.plan.stages[0];
  begin(program, fields, moment);
  for (const NodeId id : stage.writes) {
    if (program.plan.outlasts_next_step(id)) stored_[id] = unused_buffer(fields);
  }
  fill_call(calls_[0], program, stage, moment);
  earlier = program.values;
  Channels held = end(program);

  ++moment.step;
  begin(program, held, moment);
  held.insert(held.end(), fields.begin(), fields.end());
  place_writes(program, stage, held, moment);
  fill_call(calls_[1], program, stage, moment);
  FieldOf<double>& totals = calls_[1].frame.partial_totals;
  totals.data += std::ssize(stage.totals) * totals.row_stride;

  program.double_step->run(calls_);
  const Index parts = program.double_step->parts();
  merge_totals(program.plan, stage, parts, calls_[0].frame, earlier);
  merge_totals(program.plan, stage, parts, calls_[1].frame, program.values);
  return end(program);
}

Channels RuleMachine::run(std::size_t number, const Channels& fields, const Moment& moment) {
  Program& program = programs_.at(number);
  const expression::Plan& plan = program.plan;
  begin(program, fields, moment);
  for (std::size_t i = 0; i < plan.stages.size(); ++i) {
    const expression::Stage& stage = plan.stages[i];
    place_writes(program, stage, fields, moment);
    if (stage.op == Op::copy) run_pass(program, i, moment);
    if (stage.op == Op::convolve) convolve(program, i);
    if (stage.op == Op::advect) advect(stage);
    if (stage.op == Op::poisson) {
      loaded_ = {};
      solvers_.at(stage.index).solve(stored_[stage.reads[0]], written(stage.writes[0]));
    }
    for (const NodeId id : stage.releases) stored_[id] = {};
  }
  // The caller may change a target.
  if (!moment.targets.empty()) loaded_ = {};
  return end(program);
}

void RuleMachine::convolve(Program& program, std::size_t number) {
  const expression::Stage& stage = program.plan.stages[number];
  Convolution& method = convolution(stage.index);
  const ConstField source = stored_[stage.reads[0]];
  Convolver* convolver = method.convolver();
  const auto loaded = std::exchange(loaded_, {});
  const bool is_loaded = loaded.first == convolver && loaded.second == source.data;
  const std::size_t next = number + 1;
  bool is_linked = next < program.links.size() && program.links[next];
#if VOXMILL_CUDA
  // A link cannot scale its values. Looking at them means waiting, so it is done only at the first
  // step after a check, which has waited anyway.
  if (is_linked && (!is_loaded || number == 0) && latest_step_ == first_unchecked_step_ &&
      safe_exponent(device_, source) != 0) {
    program.passes[next] = compile_for_gpu(device_, program.plan.stages[next], window_);
    program.links[next].reset();
    is_linked = false;
  }
#endif
  if (convolver == nullptr || (!is_loaded && !is_linked)) {
    method.apply(source, written(stage.writes[0]));
    return;
  }
  if (!is_loaded) convolver->load(source);
  method.filter();
  if (!is_linked) convolver->store(written(stage.writes[0]));
}

void RuleMachine::advect(const expression::Stage& stage) {
  const auto vector_at = [&](std::size_t first) {
    return ConstVectorField{stored_[stage.reads[first]], stored_[stage.reads[first + 1]],
                            stored_[stage.reads[first + 2]]};
  };
  const std::vector<NodeId>& writes = stage.writes;
  if (writes.size() == 1) {
    scalar_texture_->load(stored_[stage.reads[0]]);
    sample(device_, *scalar_texture_, written(writes[0]),
           Upstream<float>{vector_at(1), setup_.boundary});
    return;
  }
  generate(device_, texels_.field(), PackTexels{vector_at(0)});
  vector_texture_->load(texels_);
  sample(device_, *vector_texture_, {written(writes[0]), written(writes[1]), written(writes[2])},
         Upstream<Texel4>{vector_at(3), setup_.boundary});
}

void RuleMachine::fill_call(expression::PassCall& call, const Program& program,
                            const expression::Stage& stage, const Moment& moment) const {
  const Field layout = pool_[0];
  Point origin;
  for (int axis = 0; axis < 3; ++axis)
    origin[axis] = modulo(moment.origin[axis], setup_.whole[axis]);
  const Index unchecked = moment.step - first_unchecked_step_.value_or(0);
  call.frame = {.extent = narrowed(window_),
                .origin = narrowed(origin),
                .whole = narrowed(setup_.whole),
                .core_begin = narrowed(moment.core.corner),
                .core_end = narrowed(moment.core.corner + moment.core.extent),
                .failure_base = static_cast<int>(unchecked) * codes_per_step,
                .failure = reinterpret_cast<int*>(failure_.field().data),
                .row_stride = layout.row_stride,
                .plane_stride = layout.plane_stride,
                .partial_totals = partial_totals_};
  const auto gather = [](const auto& from, auto& to, const auto& make) {
    to.resize(from.size());
    std::ranges::transform(from, to.begin(), make);
  };
  const RandomKey key = next_key(next_key(setup_.key, moment.item), moment.step);
  gather(stage.reads, call.reads, [&](NodeId id) { return stored_[id].data; });
  gather(stage.writes, call.writes, [&](NodeId id) { return written(id).data; });
  gather(stage.pass.streams, call.keys, [&](int stream) { return next_key(key, stream); });
  gather(stage.pass.uniforms, call.uniforms,
         [&](NodeId id) { return static_cast<float>(program.values[id]); });
}

void RuleMachine::run_pass(Program& program, std::size_t number, const Moment& moment) {
  const expression::Stage& stage = program.plan.stages[number];
  expression::PassCall& call = calls_[0];
  fill_call(call, program, stage, moment);
  program.passes[number]->run({&call, 1});
  if (const auto& link = program.links[number]; link && link->passed_on)
    loaded_ = {&link->convolver, call.writes[*link->passed_on]};
  merge_totals(program.plan, stage, program.passes[number]->parts(), call.frame, program.values);
}

void RuleMachine::merge_totals(const expression::Plan& plan, const expression::Stage& stage,
                               Index parts, const Frame& frame, std::vector<double>& values) {
  for (std::size_t i = 0; i < stage.totals.size(); ++i) {
    const auto all = reduce(device_, {1, 1, parts},
                            MergeTotals{frame.partial_totals.row(0, static_cast<Index>(i))});
    const Op op = stage.pass.totals[i].op;
    const double extreme = op == Op::least ? all.least : all.most;
    values[stage.totals[i]] = op == Op::sum ? all.sum : extreme;
  }
  if (!stage.totals.empty()) plan.tree.evaluate_uniform(setup_.given, values);
}

std::optional<RuleMachine::Failure> RuleMachine::take_failure() {
  const std::optional<Index> first = std::exchange(first_unchecked_step_, std::nullopt);
  if (!first) return std::nullopt;
  // Transfers between float32 views copy the bits as they are.
  int code = 0;
  device_.download(
      failure_, StridedView::dense(reinterpret_cast<std::byte*>(&code), DType::float32, {1, 1, 1}));
  if (code == std::bit_cast<int>(nothing_failed)) return std::nullopt;
  fill(device_, failure_, nothing_failed);
  return Failure{*first + code / codes_per_step, static_cast<std::size_t>(code % codes_per_step)};
}

std::vector<Field> RuleMachine::make_writable(Channels& fields) {
  loaded_ = {};
  std::vector<Field> writable;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const auto owner = std::ranges::find(pool_, fields[i].data,
                                         [](const Buffer& buffer) { return buffer.field().data; });
    if (owner != pool_.end() && !holds(std::span(fields).first(i), fields[i].data)) {
      writable.push_back(*owner);
      continue;
    }
    device_.copy(fields[i], writable.emplace_back(unused_buffer(fields)));
    fields[i] = writable.back();
  }
  return writable;
}

}  // namespace voxmill::internal::ops
