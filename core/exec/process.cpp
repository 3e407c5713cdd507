#include "exec/process.hpp"

#include "backend/field_tools.hpp"
#include "exec/chain.hpp"
#include "exec/guards.hpp"

namespace voxmill::internal::exec {

struct Chain::Turn {
  Index time_point;
  const ProcessOptions& options;
  Monitor& monitor;
  const std::function<void(double)>& progress;
  const Emit& emit;
  const Target& target;
};

bool Chain::Stage::can_use(Extent dense) const {
  return footprint.takes_any_pitch || (dense == input(0).extent && dense.x == input(0).row_stride);
}

void Chain::add(const Footprint& footprint, Extent input, std::unique_ptr<Runner> runner) {
  Stage stage{footprint, {}, std::move(runner)};
  for (Index i = 0; i < footprint.item_inputs; ++i) stage.inputs.push_back(device_.allocate(input));
  stage.fields.assign(stage.inputs.begin(), stage.inputs.end());
  stages_.push_back(std::move(stage));
}

void Chain::rehearse() {
  Monitor silent;
  for (const Stage& stage : stages_) {
    for (const Buffer& input : stage.inputs) fill(device_, input, 1);
    stage.runner->start({stage.fields}, silent);
  }
}

void Chain::upload(Index channel, ConstStridedView part, Point corner) {
  check_conversion(device_.upload(part, input(channel).crop({corner, part.extent})));
}

bool Chain::borrow(Index channel, ConstField dense) {
  Stage& first = stages_.front();
  if (!first.can_use(dense.extent)) return false;
  first.fields[channel % std::ssize(first.fields)] = dense;
  return true;
}

void Chain::give_back(Index channel) {
  Channels& fields = stages_.front().fields;
  fields[channel % std::ssize(fields)] = input(channel);
}

void Chain::run(Index time_point, Index channel, const ProcessOptions& options, Monitor& monitor,
                const std::function<void(double)>& progress, const Emit& emit,
                const Target& target) {
  if (options.replace_nan) replace_not_finite(device_, input(channel), *options.replace_nan);
  run_from(0, channel, {time_point, options, monitor, progress, emit, target});
}

// NOLINTNEXTLINE(misc-no-recursion): once for each step
void Chain::run_from(std::size_t index, Index channel, const Turn& turn) {
  const Stage& stage = stages_[index];
  const Index inputs = stage.footprint.item_inputs;
  if ((channel + 1) % inputs != 0) return;
  Runner& runner = *stage.runner;
  const bool is_last = index + 1 == stages_.size();
  Index output = channel / inputs * stage.footprint.item_outputs;
  Item item{stage.fields, turn.time_point, channel + 1 - inputs};
  if (is_last && turn.target && stage.can_use(stage.footprint.output.shape.extent())) {
    for (Index i = 0; i < stage.footprint.item_outputs; ++i)
      item.targets.push_back(turn.target(output + i));
  }
  const bool checks = turn.options.check_finite;
  const bool watched = runner.raises_alarm();
  if (checks && !watched && stage.footprint.needs_finite_input)
    check_input(device_, item, stage.footprint, in_tiles_);
  runner.start(item, turn.monitor);
  run_to_end(device_, runner, turn.monitor, [&] {
    if (turn.options.after_step) turn.options.after_step(item, runner);
    const double part =
        static_cast<double>(runner.steps_done()) / static_cast<double>(runner.step_limit());
    turn.progress((static_cast<double>(index) + part) / static_cast<double>(stages_.size()));
  });
  const Channels result = runner.result();
  const bool in_doubt =
      checks && (watched ? device_.take_alarm()
                         : !stage.footprint.keeps_range && count_not_finite(device_, result) > 0);
  if (in_doubt && check_input(device_, item, stage.footprint, in_tiles_))
    check_result(device_, result);
  for (const ConstField& field : result) {
    if (is_last) {
      turn.emit(output, field);
    } else {
      // A result may be a crop, and an item is made of whole buffers.
      device_.copy(field, stages_[index + 1].input(output));
      run_from(index + 1, output, turn);
    }
    ++output;
  }
}

namespace {

Chain chain_of(Device& device, const Operation& operation, const Geometry& geometry,
               const Footprint& footprint, Monitor& monitor) {
  const Extent extent = geometry.shape.extent();
  require_memory(device, footprint.memory + float_volumes(extent, footprint.item_inputs));
  Chain chain(device);
  chain.add(footprint, extent, operation.prepare(device, geometry, monitor));
  return chain;
}

void run_all(Chain& chain, const Shape& shape, const HostSource& source, const HostTarget& target,
             const ProcessOptions& options, Monitor& monitor) {
  const Index stacks = shape.t * shape.c;
  Index clipped = 0;
  for (Index index = 0; index < stacks; ++index) {
    monitor.throw_if_cancelled();
    const Index t = index / shape.c;
    const Index c = index % shape.c;
    chain.upload(c, source(t, c), {});
    chain.run(
        t, c, options, monitor,
        [&](double part) {
          monitor.progress("computing",
                           (static_cast<double>(index) + part) / static_cast<double>(stacks));
        },
        [&](Index channel, ConstField result) {
          clipped += chain.device().download(result, target(t, channel));
        });
  }
  warn_if_clipped(clipped, target(0, 0).dtype, monitor);
}

}  // namespace

void process(Device& device, const Operation& operation, const Geometry& geometry,
             const HostSource& source, const HostTarget& target, const ProcessOptions& options,
             Monitor& monitor) {
  Chain chain = chain_of(device, operation, geometry, operation.footprint(geometry), monitor);
  run_all(chain, geometry.shape, source, target, options, monitor);
}

Volume process(Device& device, const Operation& operation, const Volume& input,
               const ProcessOptions& options, Monitor& monitor) {
  const Footprint footprint = operation.footprint(input.geometry());
  Chain chain = chain_of(device, operation, input.geometry(), footprint, monitor);
  Volume output(footprint.output, options.dtype);
  run_all(
      chain, input.shape(), [&](Index t, Index c) { return input.view(t, c); },
      [&](Index t, Index c) { return output.view(t, c); }, options, monitor);
  return output;
}

void run_to_end(Device& device, Runner& runner, Monitor& monitor,
                const std::function<void()>& after_step) {
  while (!runner.finished()) {
    monitor.throw_if_cancelled();
    runner.step(monitor);
    device.keep_pace();
    if (after_step) after_step();
  }
}

}  // namespace voxmill::internal::exec
