#include "pipeline/process.hpp"

#include "backend/field_tools.hpp"
#include "pipeline/chain.hpp"
#include "pipeline/guards.hpp"

namespace voxmill::internal {

struct Chain::Turn {
  Index time_point;
  const ProcessOptions& options;
  Monitor& monitor;
  const std::function<void(double)>& progress;
  const Emit& emit;
};

Item Chain::Stage::item(Index time_point, Index first_channel) const {
  return {Channels(inputs.begin(), inputs.end()), time_point, first_channel};
}

void Chain::add(const Footprint& footprint, Extent input, std::unique_ptr<Runner> runner) {
  Stage stage{footprint, {}, std::move(runner)};
  for (Index i = 0; i < footprint.item_inputs; ++i) stage.inputs.push_back(device_.allocate(input));
  stages_.push_back(std::move(stage));
}

void Chain::rehearse() {
  Monitor silent;
  for (const Stage& stage : stages_) {
    for (const Buffer& input : stage.inputs) fill(device_, input, 1);
    stage.runner->start(stage.item(0, 0), silent);
  }
}

void Chain::upload(Index channel, ConstStridedView part, Point corner) {
  if (device_.upload(part, input(channel).crop({corner, part.extent})) > 0) {
    throw Error(
        "the input holds values too large for float32, in which all computing is done. Scale it "
        "down first");
  }
}

void Chain::run(Index time_point, Index channel, const ProcessOptions& options, Monitor& monitor,
                const std::function<void(double)>& progress, const Emit& emit) {
  if (options.replace_nan) replace_not_finite(device_, input(channel), *options.replace_nan);
  run_from(0, channel, {time_point, options, monitor, progress, emit});
}

// NOLINTNEXTLINE(misc-no-recursion): once for each step
void Chain::run_from(std::size_t index, Index channel, const Turn& turn) {
  const Stage& stage = stages_[index];
  const Index inputs = stage.footprint.item_inputs;
  if ((channel + 1) % inputs != 0) return;
  Runner& runner = *stage.runner;
  const Item item = stage.item(turn.time_point, channel + 1 - inputs);
  const bool finite = check_input(device_, item, stage.footprint, in_tiles_);
  runner.start(item, turn.monitor);
  run_to_end(device_, runner, turn.monitor, [&] {
    if (turn.options.after_step) turn.options.after_step(item, runner);
    const double part =
        static_cast<double>(runner.steps_done()) / static_cast<double>(runner.step_limit());
    turn.progress((static_cast<double>(index) + part) / static_cast<double>(stages_.size()));
  });
  const Channels result = runner.result();
  if (finite) check_result(device_, result);
  Index output = channel / inputs * stage.footprint.item_outputs;
  for (const ConstField& field : result) {
    if (index + 1 == stages_.size()) {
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

}  // namespace voxmill::internal
