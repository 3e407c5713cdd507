#include "exec/device_pass.hpp"

#include <algorithm>

#include "backend/field_tools.hpp"
#include "exec/guards.hpp"

namespace voxmill::internal::exec {

DevicePass::DevicePass(Device& device, Device& host, const Pass& pass, Nodes nodes,
                       Monitor& monitor)
    : pass_(pass), holder_(pass.is_held_by_host() ? host : device) {
  device.room_before_spilling = pass.room_before_spilling;
  for (const Stage& stage : pass.stages) {
    const Operation& operation = *nodes[stage.node].operation;
    const Geometry& input = nodes[nodes[stage.node].inputs[0].node].geometry();
    State& state = states_.emplace_back();
    state.buffers.resize(stage.fields.size());
    state.item.channels.resize(stage.fields.size());
    state.item.corners.resize(stage.fields.size());
    state.reads_integers = std::ranges::all_of(
        nodes[stage.node].inputs,
        [&](const Node::Input& one) { return is_integer(nodes[one.node].exact); });
    state.item.label_type = label_type(nodes, nodes[stage.node]);
    if (pass.stride == 0) {
      state.runner = operation.prepare(holder_, input, {stage.window(), stage.result}, monitor);
      if (is_tiled() && state.runner->step_limit() > 1 && !pass.approximate)
        throw std::logic_error("an operation iterates without saying so");
      continue;
    }
    state.runner = operation.prepare_tiled(device, host, pass.tiles, input, monitor);
    if (state.runner) continue;
    const Extent window = pass.tiles.window();
    state.runner = exchanging(device, host, pass.tiles, pass.stride, stage.fields.size(),
                              operation.prepare(device, input, {window, window}, monitor));
  }
}

void DevicePass::rehearse(Nodes nodes) {
  Monitor silent;
  for (std::size_t stage = 0; stage < states_.size() && !pass_.is_held_by_host(); ++stage) {
    Item item = states_[stage].item;
    item.checks_finite = false;
    item.geometry = &nodes[nodes[pass_.stages[stage].node].inputs[0].node].geometry();
    for (std::size_t field = 0; field < item.channels.size(); ++field) {
      fill(holder_, buffer(stage, field), 1);
      item.channels[field] = buffer(stage, field);
    }
    states_[stage].runner->start(item, silent);
  }
}

void DevicePass::begin_run() {
  for (State& state : states_) state.is_current = false;
}

Field DevicePass::buffer(std::size_t stage, std::size_t field) {
  Buffer& own = states_[stage].buffers[field];
  if (!own) own = holder_.allocate_spillable(pass_.stages[stage].fields[field]);
  return own;
}

void DevicePass::note_fetch(const Action& fetch, ConstField field) {
  if (field.extent != fetch.part.box.extent) throw std::logic_error("needs of changing extent");
  Item& item = states_[fetch.stage].item;
  item.channels[fetch.field] = field;
  item.corners[fetch.field] = fetch.part.box.corner;
  if (fetch.field == 0) {
    item.time_point = fetch.part.time_point;
    item.first_channel = fetch.part.channel;
  } else {
    item.others_changed = true;
  }
}

Field DevicePass::receive(const Action& fetch) {
  const Field field = buffer(fetch.stage, fetch.field);
  note_fetch(fetch, field);
  return field;
}

bool DevicePass::can_use(const Node& node, std::size_t stage, ConstField field) {
  if (node.footprint.moves_values) return true;
  constexpr Index lanes = 4;
  if (reinterpret_cast<std::uintptr_t>(field.data) % (lanes * sizeof(float)) != 0) return false;
  if (node.footprint.takes_any_pitch) {
    // A plane must be no larger than one of the device's own could be.
    return field.row_stride % lanes == 0 && field.row_stride <= round_up(field.extent.x, 1024) &&
           field.plane_stride == field.row_stride * field.extent.y;
  }
  if (states_[stage].buffers.empty()) return false;
  const Field own = buffer(stage, 0);
  return field.extent == own.extent && field.row_stride == own.row_stride &&
         field.plane_stride == own.plane_stride;
}

bool DevicePass::borrow(const Node& node, const Action& fetch, ConstField field,
                        bool is_whole_buffer) {
  if (!is_whole_buffer && !node.footprint.takes_any_input && !can_use(node, fetch.stage, field))
    return false;
  note_fetch(fetch, field);
  return true;
}

void DevicePass::start(const Node& node, const Geometry& input, const Action& compute, float fill,
                       std::vector<Field> targets, const Settings& settings, Monitor& monitor) {
  State& state = states_[compute.stage];
  const Footprint& footprint = node.footprint;
  const Index record = compute.part.time_point % footprint.records;
  const Part previous{compute.part.time_point - 1, compute.part.channel, compute.part.box};
  const bool goes_on = record > 0 && state.is_current && state.computed == previous;
  state.computed = compute.part;
  state.is_current = true;
  if (footprint.record_every > 0)
    state.last_step = (record + 1) * footprint.record_every / std::max<Index>(pass_.stride, 1);
  state.passes_through = node.passes_through(compute.part.channel);
  if (state.passes_through || goes_on) return;
  Item& item = state.item;
  item.targets = std::move(targets);
  item.geometry = &input;
  if (item.channels.empty() && footprint.needs) {
    item.time_point = compute.part.time_point;
    item.first_channel = compute.part.channel;
  }
  item.origin = compute.part.box.corner;
  item.core = {{}, compute.part.box.extent};
  if (compute.stage + 1 == states_.size())
    item.core = {compute.core.corner - item.origin, compute.core.extent};
  item.fill = fill;
  state.in_doubt = false;
  item.checks_finite = settings.check_finite;
  item.is_steered = settings.is_steered;
  if (settings.check_finite && footprint.needs_finite_input && !state.runner->raises_alarm() &&
      !state.reads_integers)
    check_input(holder_, item, node.footprint, is_tiled());
  state.runner->start(item, monitor);
  item.others_changed = false;
}

void DevicePass::step(const Node& node, std::size_t stage, const Settings& settings,
                      Monitor& monitor) {
  State& state = states_[stage];
  Runner& runner = *state.runner;
  runner.step(monitor);
  // A flawed input is refused at once. A flawed iterate raises the alarm again in the last step.
  if (settings.check_finite && node.footprint.needs_finite_input && runner.raises_alarm() &&
      runner.steps_done() == 1 && !runner.finished() && holder_.take_alarm()) {
    check_input(holder_, state.item, node.footprint, is_tiled());
    state.in_doubt = true;
  }
  holder_.keep_pace();
}

Runner* DevicePass::running(std::size_t stage) const {
  const State& state = states_[stage];
  const bool rests = state.runner->finished() || state.runner->steps_done() == state.last_step;
  return state.passes_through || rests ? nullptr : state.runner.get();
}

Channels DevicePass::latest(std::size_t stage) const {
  const State& state = states_[stage];
  if (!state.passes_through) return state.runner->result();
  return {state.item.field()};
}

void DevicePass::finish(const Node& node, std::size_t stage, const Settings& settings) {
  State& state = states_[stage];
  state.result = latest(stage);
  if (state.passes_through || !settings.check_finite) return;
  const bool in_doubt =
      state.runner->raises_alarm()
          ? holder_.take_alarm() || state.in_doubt
          : !node.footprint.keeps_range && count_not_finite(holder_, state.result) > 0;
  if (in_doubt && check_input(holder_, state.item, node.footprint, is_tiled()))
    check_result(holder_, state.result);
}

ConstField DevicePass::result(std::size_t stage, Index channel, const Box& box) const {
  const State& state = states_[stage];
  return state.result.at(channel - state.computed.channel)
      .crop({box.corner - state.computed.box.corner, box.extent});
}

}  // namespace voxmill::internal::exec
