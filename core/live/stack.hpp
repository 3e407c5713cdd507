#pragma once

#include "live/step_run.hpp"

namespace voxmill::internal::live {

// Steps applied to one time point on a device, a little at a time. It is the viewer's cache and
// schedule: each step keeps its result, so that a change recomputes only what rests on it.
class Stack {
 public:
  struct Output {
    const Geometry& geometry;
    Channels channels;
  };

  // The monitor can cancel work, which then starts again later.
  Stack(Device& device, Files& files, Monitor& monitor) : context_{device, files, monitor} {}

  // `bring` gives another time point of the same volume.
  void set_input(Uploaded input, Index time_point, Resident::Bring bring = {});
  // Takes those that are enabled. Says whether anything changed.
  bool set_steps(const Steps& steps);
  void control(int id, Control control);
  // Gives back the steps' device memory. They are computed again when next advanced.
  void release();

  bool idle() const;
  // Whether a step is between two of its iterations.
  bool iterating() const;
  // Prepares one step, or takes one iteration. A step that fails stops those after it.
  void advance();
  // Whether `steps` would make the work in progress worthless.
  bool superseded_by(const Steps& steps) const;

  Output input() const { return {input_.geometry, input_.channels()}; }
  // What has been computed furthest down the stack; nothing if that is the input.
  std::optional<Output> latest() const;
  // Adds a point to the curve of a running step that plots its change.
  void record_change();
  // Reports on this step's kernel, if that is not done yet. Says whether it did.
  bool inspect(int id);

  std::vector<StepStatus> statuses() const;
  // The steps as they stand, where a paused one has the number of iterations that it is held at.
  Recipe recipe() const;
  // Gives an executor of that recipe the results that it would compute, where they are had.
  void lend_results(Executor& executor);

 private:
  StepRun* find(int id) const;
  // The step that has work to do or has failed, and whose inputs are at rest; null if there is
  // none.
  StepRun* frontier() const;
  void restart_dependents(const StepRun& of);
  std::shared_ptr<Source> source_of(StepRun& run);
  Uploaded recomputed(const StepRun& run, Index time_point);
  static RecipeStep as_it_stands(const StepRun& run);
  static bool is_left_out(const StepRun& run);

  StepRun::Context context_;
  Uploaded input_;
  std::unique_ptr<Resident> resident_input_;
  std::vector<std::unique_ptr<StepRun>> runs_;
  int advancing_ = 0;
};

}  // namespace voxmill::internal::live
