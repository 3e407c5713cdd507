#pragma once

#include "live/resident.hpp"
#include "live/step.hpp"

namespace voxmill::internal::live {

// One step of a stack as it runs, with an executor for each of its items so that they advance
// together. It is their monitor, to collect what they say.
class StepRun final : public Monitor {
 public:
  // What the steps of a stack have in common.
  struct Context {
    Device& device;
    Files& files;
    Monitor& monitor;
    Settings settings{.may_tile = false};
    Index time_point = 0;
  };
  // Gives an executor of its program the input, and what the steps that it uses have computed.
  using Supply = std::function<void(Executor&)>;

  // `program` holds it at `index`, and `used` are the ids of the steps that it uses there.
  StepRun(Context& context, Step given, Program program, StepId index, std::vector<int> used);

  void notice(std::string_view message) override { note(Message::Level::notice, message); }
  void warning(std::string_view message) override { note(Message::Level::warning, message); }
  bool cancelled() const override { return context_.monitor.cancelled(); }

  const OperationType& type() const { return *(*program_)[index_].type; }
  std::vector<Program::Use> uses() const { return program_->uses_of(index_); }
  bool failed() const { return !status.error.empty(); }
  bool has_result() const { return started_ && status.iterations > 0; }
  bool has_volume() const { return has_result() && type().gives == ValueKind::volume; }
  bool finished() const { return has_result() && unfinished_ == 0; }
  bool at_rest() const {
    return !failed() && (finished() || (started_ && hold && status.iterations >= *hold));
  }
  // No channel has stopped before the others.
  bool in_step() const { return unfinished_ == executors_.size(); }
  // Its values are its inputs', which may be more exact than the device holds them.
  bool moves_values() const { return moves_values_; }

  void restart();
  // Gives back its device memory.
  void release();
  // Starts it, or takes one iteration.
  void advance(const Supply& supply);

  const Geometry& geometry() const { return geometry_; }
  Index time_point() const { return std::min(context_.time_point, geometry_.shape.t - 1); }
  Channels channels() const;
  // Adds a point to the curve of a step that plots its change.
  void record_change();
  // Reports on its kernel, if that is not done yet. Says whether it did.
  bool inspect();

  const Step step;
  const std::vector<int> used;
  // Why its links cannot be followed.
  std::optional<UsageError> mistake;
  std::optional<Index> hold;  // the iteration at which it pauses
  StepStatus status;
  // Its result as later steps read it, once one has.
  std::unique_ptr<Resident> resident;

 private:
  void note(Message::Level level, std::string_view text);
  void fail(const std::exception& error);
  void start(const Supply& supply);
  void iterate();
  void collect_results();
  void record(double value);

  Context& context_;
  std::shared_ptr<Program> program_;
  StepId index_;
  std::vector<std::unique_ptr<Executor>> executors_;
  Geometry geometry_;
  // The result of a step that computes on the host.
  Uploaded uploaded_;
  std::vector<Message> notes_of_preparing_;
  std::size_t unfinished_ = 0;
  bool started_ = false;
  bool inspected_ = false;
  bool moves_values_ = false;
};

}  // namespace voxmill::internal::live
