#include "exec/engine.hpp"

#include <algorithm>

namespace voxmill::internal::exec {
namespace {

Bytes share_of(Bytes bytes, double share) {
  return Bytes(static_cast<Index>(static_cast<double>(bytes.count()) * share));
}

// The tiles that a pass is fed in. One that exchanges halos takes the whole onto the host.
Tiles fed_tiles(const Pass& pass) {
  return pass.stride > 0 ? Tiles::whole(pass.tiles.volume) : pass.tiles;
}

class BlockAsFile final : public VolumeReader {
 public:
  BlockAsFile(const ConstBlock& block, const Geometry& geometry)
      : VolumeReader({.geometry = geometry, .stored = block.dtype}), block_(block) {}
  void read(const Block& target) override { convert_overlap(block_, target); }

 private:
  ConstBlock block_;
};

class IntoBlock final : public VolumeWriter {
 public:
  explicit IntoBlock(const Block& block) : block_(block) {}
  Traversal traversal() const override { return {}; }
  void write(const ConstBlock& source) override { convert_overlap(source, block_); }
  void finish() override {}

 private:
  Block block_;
};

}  // namespace

// One task on its way through the passes.
struct Engine::Trip {
  const Task& task;
  const Tasks& tasks;
  Feed& feed;
  Drain& drain;
  const std::shared_ptr<Sink>& sink;
  Monitor& monitor;

  // Writes as much of a result, which lies at `corner` in the share's window, as is the share's.
  void write(Device& device, Index channel, ConstField result, Point corner) const {
    corner = corner + task.share.window.corner;
    Region region = Region::of(task.time_point, channel, {corner, result.extent});
    if (tasks.shares.count() > 1)
      region = overlap(region, Region::of(task.time_point, channel, task.share.core));
    if (region.count() == 0) return;
    const Point start{region.start[axis_z], region.start[axis_y], region.start[axis_x]};
    drain.send(device, result.crop({start - corner, shape_of(region.size).extent()}), region, sink);
  }
};

Bytes JobSettings::host_memory() const {
  const Bytes available(available_host_memory().count() / host_sharers);
  return std::min(memory.value_or(available), available);
}

Engine::Engine(Device& device, const Steps& steps, const JobSettings& settings)
    : device_(device), steps_(steps), settings_(settings) {
  // A CPU that has to tile has no memory to spare.
  if (device_.info().kind == DeviceKind::cuda)
    room_.most_in_memory = Bytes(total_host_memory().count() / settings.host_sharers);
}

Bytes Engine::available() const {
  if (device_.info().kind == DeviceKind::cpu) return share_of(settings_.host_memory(), 0.75);
  // The driver needs some for kernels and plans.
  const Bytes free =
      share_of(device_.free_memory(), 0.97 / static_cast<double>(settings_.gpu_sharers));
  return std::min(settings_.memory.value_or(free), free);
}

void Engine::forget() {
  chain_.reset();
  plan_.clear();
}

bool Engine::suits(Geometry input, Extent chunk) const {
  if (plan_.empty() || chunk != chunk_) return false;
  const Geometry& planned = plan_.front().input;
  if (!uses_position_) input.origin = planned.origin;
  input.channel_names = planned.channel_names;
  input.seconds_per_time_point = planned.seconds_per_time_point;
  return input == planned;
}

const Plan& Engine::prepare(const Geometry& input, Extent chunk, Monitor& monitor, bool always) {
  if (suits(input, chunk)) return plan_;
  forget();
  chunk_ = chunk;
  uses_position_ = false;
  const Bytes held = device_.ledger().in_use();
  const Bytes limit = own_limit_ ? std::min(available(), *own_limit_ - held) : available();
  device_.ledger().limit = held + limit;
  for (Budget budget{limit, limit, device_.info(), settings_.tiling, chunk};;) {
    Plan plan = make_plan(steps_, input, budget);
    const Bytes most = std::ranges::max(plan, {}, &Pass::memory).memory;
    plan_ = std::move(plan);
    device_.ledger().reset_peak();
    try {
      if (always || most * 4 > limit) rehearse(monitor);
      return plan_;
    } catch (const OutOfMemory&) {
      forget();
      if (budget.usable * 20 < limit) throw;
      budget.usable = share_of(most, 0.85);
    } catch (...) {
      forget();
      throw;
    }
  }
}

void Engine::rehearse(Monitor& monitor) {
  // Backwards, so that the first pass is left ready.
  for (std::size_t index = plan_.size(); index-- > 0;) {
    chain_.reset();
    if (plan_[index].stride > 0) {
      tiled_runner(plan_[index], monitor);
    } else {
      chain_for(index, monitor).rehearse();
    }
  }
}

std::unique_ptr<Runner> Engine::tiled_runner(const Pass& pass, Monitor& monitor) {
  const Operation& operation = *steps_[pass.first].operation;
  if (auto own = operation.prepare_tiled(device_, *host_, pass.tiles, pass.input, monitor))
    return own;
  return exchanging(
      device_, *host_, pass.tiles, pass.stride,
      operation.prepare(device_, with_extent(pass.input, pass.tiles.window()), monitor));
}

Chain& Engine::chain_for(std::size_t index, Monitor& monitor) {
  if (chain_ && chain_index_ == index) return *chain_;
  chain_.reset();
  const Pass& pass = plan_[index];
  const Tiles fed = fed_tiles(pass);
  auto chain = std::make_unique<Chain>(pass.stride > 0 ? *host_ : device_, fed.count() > 1);
  Geometry geometry = with_extent(pass.input, fed.window());
  for (std::size_t i = pass.first; i < pass.end; ++i) {
    const Operation& operation = *steps_[i].operation;
    const Footprint footprint = operation.footprint(geometry);
    uses_position_ = uses_position_ || footprint.uses_position;
    auto runner = pass.stride > 0 ? tiled_runner(pass, monitor)
                                  : operation.prepare(device_, geometry, monitor);
    if (fed.count() > 1 && runner->step_limit() > 1 && !pass.approximate)
      throw std::logic_error("an operation iterates without saying so");
    chain->add(footprint, geometry.shape.extent(), std::move(runner));
    geometry = footprint.output;
  }
  chain_index_ = index;
  chain_ = std::move(chain);
  return *chain_;
}

Engine::Volumes Engine::run_pass(std::size_t index, const Volumes& before, const Trip& trip) {
  const Task& task = trip.task;
  const Pass& pass = plan_[index];
  const Tiles tiles = fed_tiles(pass);
  Chain& chain = chain_for(index, trip.monitor);
  ProcessOptions options = settings_.processing;
  if (index > 0) options.replace_nan.reset();
  const Index first = index == 0 ? task.first_channel : before.begin()->first;
  const Index channels = index == 0 ? task.channels : std::ssize(before);
  const Index turns = tiles.count() * channels;
  Volumes after;
  for (Index turn = 0; turn < turns; ++turn) {
    trip.monitor.throw_if_cancelled();
    const Tile tile = tiles[turn / channels];
    const Index channel = first + turn % channels;
    if (index == 0) {
      trip.feed.deliver(task, tile, channel, [&](ConstStridedView part, Point offset) {
        chain.upload(channel, part, offset);
      });
    } else {
      upload_window(chain.device(), before.at(channel), tile.window.corner, chain.input(channel));
    }
    const auto progress = [&](double part) {
      const auto within = [&](auto done, auto all) {
        part = (static_cast<double>(done) + part) / static_cast<double>(all);
      };
      within(turn, turns);
      within(index, plan_.size());
      within(task.number, trip.tasks.count());
      trip.monitor.progress("computing", part);
    };
    const auto emit = [&](Index output, ConstField result) {
      if (tiles.count() > 1) result = result.crop(tile.core_in_window());
      if (index + 1 == plan_.size()) {
        trip.write(chain.device(), output, result, tile.core.corner);
        return;
      }
      if (!after.contains(output)) after.emplace(output, host_->allocate(pass.output));
      download_box(chain.device(), result, after.at(output), tile.core.corner);
    };
    chain.run(task.time_point, channel, options, trip.monitor, progress, emit);
  }
  return after;
}

double Engine::run(Source& source, const Tasks& tasks, const NextTask& next, Drain& drain,
                   const std::shared_ptr<Sink>& sink, const std::filesystem::path& folder,
                   Monitor& monitor, const std::function<void(const Task&)>& after_task) {
  room_.folder = folder;
  for (const Pass& pass : plan_) {
    if (pass.tiles.count() == 1) continue;
    const std::string text = fmt::format("{} does not fit in memory, and runs in {}",
                                         steps_[pass.first].name, describe_tiles(pass));
    pass.approximate ? monitor.warning(text) : monitor.notice(text);
  }
  double seconds = drain.seconds_waited();
  Feed feed(source, fed_tiles(plan_.front()), next, settings_.buffer_allowance());
  try {
    const Timed timed(seconds);
    while (const auto task = feed.next_task()) {
      Volumes volumes;
      for (std::size_t index = 0; index < plan_.size(); ++index)
        volumes = run_pass(index, volumes, {*task, tasks, feed, drain, sink, monitor});
      if (after_task) after_task(*task);
    }
  } catch (...) {
    forget();
    throw;
  }
  return seconds - drain.seconds_waited() - feed.seconds_waited();
}

void Engine::run(const ConstBlock& input, const Block& output, Monitor& monitor) {
  const Geometry geometry = plan_.front().input;
  Source source{std::make_unique<BlockAsFile>(input, geometry)};
  const auto sink = std::make_shared<Sink>();
  sink->writer = std::make_unique<IntoBlock>(output);
  sink->dtype = output.dtype;
  Drain drain(mebibytes(96));
  const Tasks tasks{geometry.shape, channels_together(steps_, geometry)};
  run(source, tasks, tasks.in_order(), drain, sink, std::filesystem::temp_directory_path(),
      monitor);
  drain.wait();
  if (sink->failed) std::rethrow_exception(sink->failure);
  warn_if_clipped(sink->clipped, output.dtype, monitor);
}

Chain* Engine::whole_chain(Monitor& monitor) {
  const bool whole = plan_.size() == 1 && plan_[0].tiles.count() == 1 && plan_[0].stride == 0;
  return whole ? &chain_for(0, monitor) : nullptr;
}

Volume process_in_tiles(Device& device, const Operation& operation, const Volume& input,
                        const ProcessOptions& options, Monitor& monitor) {
  const Steps steps{{"the operation", {std::shared_ptr<void>(), &operation}}};
  const JobSettings settings{.processing = options};
  Volume output(output_geometry(steps, input.geometry()), options.dtype);
  Engine engine(device, steps, settings);
  engine.prepare(input.geometry(), {1, 1, 1}, monitor);
  engine.run(block_of(input), block_of(output), monitor);
  return output;
}

std::string describe_tiles(const Pass& pass) {
  if (pass.tiles.count() == 1) return "whole";
  std::string tiles =
      fmt::format("{} tiles of {}", pass.tiles.count(), to_string(pass.tiles.window()));
  if (pass.approximate)
    return tiles + ", each alone, which only approximates the whole-volume result";
  if (pass.stride == 0) return tiles;
  return tiles + " that exchange halos every " +
         (pass.stride == 1 ? "iteration" : fmt::format("{} iterations", pass.stride));
}

}  // namespace voxmill::internal::exec
