#pragma once

#include "live/recording.hpp"

namespace voxmill::internal::live {

// One step of a stack as it runs and is steered. It is the monitor of its executors, to collect
// what they say.
class StepRun final : public Monitor {
 public:
  using Context = Lockstep::Context;

  // `program` holds it at `index` as `as_run` gives it, and `uses` are the ids of the steps that it
  // uses there.
  StepRun(Context& context, const Step& step, const Program& program, StepId index,
          std::vector<int> uses);
  // For one that carries on, the viewer counts the steps and records the states itself.
  static RecipeStep as_run(const Step& step);

  void notice(std::string_view message) override { note(Message::Level::notice, message); }
  void warning(std::string_view message) override { note(Message::Level::warning, message); }
  // A state is never lost to a cancelled step.
  bool cancelled() const override { return !has_state() && context_.monitor.cancelled(); }

  const OperationType& type() const { return current_->type(); }
  // As it was last edited, and as it runs, which differ while an edit waits or is refused.
  const Step& step() const { return asked_; }
  const Step& in_force() const { return in_force_; }
  const Lockstep& executors() const { return *current_; }

  bool failed() const { return failed_; }
  bool has_result() const {
    return stage_ == Stage::running && (status.iterations > 0 || starts_with_state_);
  }
  bool has_volume() const { return has_result() && type().gives == ValueKind::volume; }
  bool has_state() const { return has_result() && type().carries_on; }
  bool finished() const;
  bool at_rest() const;
  // It would never come to rest.
  bool is_endless() const { return type().carries_on && asked_.endless && !hold; }

  void restart();
  // Gives back its device memory.
  void release();
  // Starts it, takes up an edit, or takes one iteration.
  void advance(const Lockstep::Supply& supply);
  void control(Control control);
  // Goes on from its present state with these settings, if it has one worth keeping. False if it
  // cannot take them.
  bool carry_on_as(const Step& step, const Program& program, StepId index);
  void paint(const Stroke& stroke);
  // Pauses on a recorded state. The later ones are dropped if it goes on from there.
  void go_back_to(Index iteration);
  const Recording& recording() const { return recording_; }

  // Adds a point to its curves.
  void plot();
  // Reports on its kernel, if that is not done yet. Says whether it did.
  bool inspect();

  const std::vector<int> used;
  // Why its links cannot be followed.
  std::optional<UsageError> mistake;
  std::optional<Index> hold;  // the iteration at which it pauses
  StepStatus status;
  // Its result as later steps read it, once one has.
  std::unique_ptr<Resident> resident;
  // Its result has changed since they did, or has moved in memory too.
  bool changed = false;
  bool moved = false;
  // It waits until the others have had their turns and a picture is made.
  bool yields = false;
  Index steps_in_turn = 0;

 private:
  enum class Stage { new_or_outdated, compiling, running };
  // What the viewer sees to itself for a step that carries on.
  struct Course {
    Index count = 0;
    Index record_every = 0;
  };

  void note(Message::Level level, std::string_view text);
  void report(const std::exception& error);
  Course course_of(const Step& step) const;
  bool has_compiled(const Lockstep& executors);
  void start(const Lockstep::Supply& supply);
  void take_up_edit(const Lockstep::Supply& supply);
  void switch_to_edit();
  void list_fields();
  void iterate();
  void record(bool regular);

  Context& context_;
  Step asked_;
  Step in_force_;
  Course course_;
  std::unique_ptr<Lockstep> current_;
  // For `asked_`, while that is not in force.
  std::unique_ptr<Lockstep> edited_;
  bool edit_waits_ = false;
  Stage stage_ = Stage::new_or_outdated;
  Recording recording_;
  std::vector<Message> notes_of_preparing_;
  bool failed_ = false;
  bool inspected_ = false;
  bool starts_with_state_ = false;
  // It has run to its count, so the user treats it as a filter and wants each edit from the start.
  bool is_filter_ = false;
};

}  // namespace voxmill::internal::live
