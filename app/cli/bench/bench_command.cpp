#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "backend/field_tools.hpp"
#include "base/text.hpp"
#include "batch/flags/write_flags.hpp"
#include "cli/bench/workloads.hpp"
#include "cli/commands.hpp"
#include "io/json_output.hpp"
#include "io/output_file.hpp"
#include "ops/operations.hpp"

namespace voxmill::internal::cli {
namespace {

struct BenchFlags {
  bool cufft = false;
  std::optional<std::string> json;
  std::optional<Index> shapes;
  Index shrink = 1;

  void parameters(auto& visit) {
    visit("json", json, "Also write the times to this file");
    visit("cufft", cufft, "Use cuFFT on a GPU, in place of the fused kernels");
    visit("shapes", shapes,
          "Time convolution at this many random shapes, in place of the workloads",
          at_least(0).at_most(1000));
    visit("shrink", shrink,
          "Divide every side by this, for a small machine; such times compare with no others",
          at_least(1).at_most(64));
  }
};

class CopyRunner final : public Runner {
 public:
  CopyRunner(Device& device, Extent extent)
      : Runner(20), device_(device), target_(device.allocate(extent)) {}
  Channels result() override { return {target_}; }

 private:
  void advance(Monitor&) override { device_.copy(item().field(), target_); }

  Device& device_;
  Buffer target_;
};

// Random data draws warnings that say nothing about the timing.
class Hushed final : public Monitor {
 public:
  explicit Hushed(const Monitor& outer) : outer_(outer) {}
  bool cancelled() const override { return outer_.cancelled(); }

 private:
  const Monitor& outer_;
};

// A workload with its data on the device and its plans made.
class Trial {
 public:
  Trial(Device& device, const Workload& workload, const Monitor& monitor)
      : device_(device),
        workload_(workload),
        monitor_(monitor),
        input_(random_volume(workload.shape, workload.scale)) {
    item_.core = {{}, input_.extent()};
    for (Index c = 0; c < input_.shape().c; ++c)
      item_.channels.push_back(buffers_.emplace_back(uploaded(device, input_.view(0, c))));
    if (workload.operation.empty()) {
      runner_ = std::make_unique<CopyRunner>(device, input_.extent());
    } else {
      const auto operation =
          operation_named(workload.operation)
              .configure(workload.arguments, [&](const std::string&) { return workload.file; });
      operation->footprint(input_.geometry());
      runner_ = operation->prepare(device, input_.geometry(), {input_.extent(), input_.extent()},
                                   monitor_);
    }
  }

  // Compares some voxels of one step with float64.
  void check() {
    const Index checked = workload_.checked_step.value_or(runner_->step_limit());
    // Two runs, since looking at an iterate may keep steps from being fused.
    const auto previous = checked > 1 ? std::optional(after(checked - 1)) : std::nullopt;
    const Volume result = after(checked);
    const Extent e = result.extent();
    const std::vector<Point> usual{{},
                                   {e.z - 1, e.y - 1, e.x - 1},
                                   {e.z / 2, e.y / 3, e.x / 5},
                                   {e.z / 7, e.y - 1, 2 * e.x / 3}};
    for (const Point p : workload_.probes.empty() ? usual : workload_.probes) {
      for (Index c = 0; c < result.shape().c; ++c) {
        const double expected = workload_.expected({input_, previous ? *previous : input_}, c, p);
        const double found = value_at(result.view(0, c), p);
        if (std::abs(found - expected) <= 1e-5 * std::abs(expected)) continue;
        throw Error("{} gave {} at z,y,x = {},{},{} where {} is right, so it was not timed",
                    workload_.name, found, p.z, p.y, p.x, expected);
      }
    }
  }

  // Per step: the median of seven runs, after two to warm up.
  double milliseconds() {
    std::vector<double> times;
    for (int run = 0; run < 9; ++run) {
      const auto start = std::chrono::steady_clock::now();
      runner_->start(item_, monitor_);
      while (!runner_->finished()) {
        monitor_.throw_if_cancelled();
        runner_->step(monitor_);
        device_.keep_pace();
      }
      runner_->result();
      device_.synchronize();
      const std::chrono::duration<double, std::milli> time =
          std::chrono::steady_clock::now() - start;
      if (run >= 2) times.push_back(time.count() / static_cast<double>(runner_->steps_done()));
    }
    std::ranges::sort(times);
    return times[times.size() / 2];
  }

 private:
  Volume after(Index steps) {
    runner_->start(item_, monitor_);
    while (runner_->steps_done() < steps) {
      monitor_.throw_if_cancelled();
      runner_->step(monitor_);
    }
    Volume volume(input_.geometry(), DType::float32);
    Index channel = 0;
    for (const ConstField& field : runner_->result())
      device_.download(field, volume.view(0, channel++));
    return volume;
  }

  Device& device_;
  const Workload& workload_;
  Hushed monitor_;
  Volume input_;
  std::vector<Buffer> buffers_;
  Item item_;
  std::unique_ptr<Runner> runner_;
};

std::vector<Workload> chosen_workloads(std::vector<Workload> all,
                                       const std::vector<std::string>& wanted) {
  std::vector<std::string> names;
  names.reserve(all.size());
  for (const Workload& workload : all) names.push_back(workload.name);
  for (const std::string& name : wanted) {
    if (std::ranges::find(names, name) == names.end())
      throw UsageError("there is no workload '{}'; there are {}", name, fmt::join(names, ", "));
  }
  if (!wanted.empty())
    std::erase_if(all, [&](const Workload& workload) {
      return std::ranges::find(wanted, workload.name) == wanted.end();
    });
  return all;
}

void run_bench(const Call& call) {
  const auto flags = call.flags<BenchFlags>();
  const WriteOptions writing = call.flags<OverwriteFlag>().options();
  const std::vector<Workload> chosen = chosen_workloads(
      flags.shapes ? odd_shapes(*flags.shapes, flags.shrink) : workloads(flags.shrink),
      call.operands);
  if (flags.json) check_writable(*flags.json, writing);
  const auto device =
      open_device(call.device, call.terminal,
                  {.kernels = flags.cufft ? KernelChoice::cufft : KernelChoice::automatic});
  device->patience = Patience::all;
  call.terminal.print(
      fmt::format("{} ({}, {})", device->info().id(), device->info().name, device->info().details));
  call.terminal.print(fmt::format("{:24}{:>12}{:>14}", "workload", "ms per step", "peak memory"));
  JsonValue times = JsonValue::object();
  for (const Workload& workload : chosen) {
    device->ledger().reset_peak();
    Trial trial(*device, workload, call.terminal);
    trial.check();
    const double time = trial.milliseconds();
    call.terminal.print(fmt::format("{:24}{:12.3f}{:>14}", workload.name, time,
                                    to_string(device->ledger().peak())));
    times[workload.name]["voxmill"] = time;
  }
  if (flags.json) write_text(*flags.json, json_text(times, 1) + "\n", writing);
}

}  // namespace

Command bench_command() {
  return {.name = "bench",
          .summary = "Check and time the yardstick workloads",
          .group = "Commands",
          .example = "convolve-wrap rl-wrap --device cuda --json times.json",
          .operands = {{"WORKLOAD", "Which to run (default: all)", Operand::Count::any}},
          .parameters = flags_of<BenchFlags, OverwriteFlag>(),
          .run = run_bench};
}

}  // namespace voxmill::internal::cli
