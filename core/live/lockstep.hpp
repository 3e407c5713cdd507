#pragma once

#include "live/resident.hpp"
#include "live/step.hpp"
#include "ops/tiles.hpp"

namespace voxmill::internal::live {

// One step of a program on one time point, with an executor for each of its items so that they
// advance together.
class Lockstep {
 public:
  // What the steps of a stack have in common.
  struct Context {
    Device& device;
    Files& files;
    Monitor& monitor;
    Settings settings{.is_steered = true, .may_tile = false};
    Index time_point = 0;
  };
  // Gives an executor the input, and what the steps that it uses have computed.
  using Supply = std::function<void(Executor&, const std::vector<Program::Use>&)>;
  // A channel of the state of a step that carries on.
  struct StateChannel {
    Index item;
    std::string name;
    Index channel;
    Field field;
  };

  Lockstep(Context& context, Program program, StepId index)
      : context_(context), program_(std::make_shared<Program>(std::move(program))), index_(index) {}

  const OperationType& type() const { return *(*program_)[index_].type; }
  bool is_prepared() const { return !executors_.empty(); }
  // Again from the input, with the runners that it has if they still suit.
  void start(const Supply& supply, Monitor& monitor);
  // Takes one iteration.
  void advance(Monitor& monitor);
  // Throws if an iterate that is not the last has overflowed.
  void check_iterate(Monitor& monitor);
  // Gives back its device memory.
  void release();

  // The rest are for one that has started.
  const Geometry& geometry() const { return geometry_; }
  Index time_point() const { return std::min(context_.time_point, geometry_.shape.t - 1); }
  Index step_limit() const { return step_limit_; }
  bool finished() const { return unfinished_ == 0; }
  // No channel has stopped before the others.
  bool in_step() const { return unfinished_ == executors_.size(); }
  // Its values are its inputs', which may be more exact than the device holds them.
  bool moves_values() const { return moves_values_; }
  Channels channels() const;
  // As Runner has it.
  Channels backdrop() const;
  std::shared_ptr<const Results> results(Monitor& monitor);
  // What its operation plots. Measuring a change costs about as much as a step.
  Row plotted();
  // For the first channel.
  Row chosen() const;
  std::shared_ptr<const KernelReport> report_on_kernel() const;

  // Those of a step that carries on, without the channels that only pass through.
  std::vector<ResumableRunner*> runners() const;
  std::vector<StateChannel> state() const;

 private:
  ResumableRunner* runner_of(const Executor& executor) const;
  double change() const;

  Context& context_;
  std::shared_ptr<Program> program_;
  StepId index_;
  std::vector<std::unique_ptr<Executor>> executors_;
  Geometry geometry_;
  // The result of a step that computes on the host.
  Uploaded uploaded_;
  Index step_limit_ = 1;
  std::size_t unfinished_ = 0;
  bool moves_values_ = false;
};

}  // namespace voxmill::internal::live
