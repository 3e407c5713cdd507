#pragma once

#include "live/step_run.hpp"

namespace voxmill::internal::live {

// Steps applied to one time point on a device, a little at a time. It is the viewer's cache and
// schedule: each step keeps its result, so that a change recomputes only what rests on it. A step
// that iterates yields from time to time, for those below it to follow and for a picture.
class Stack {
 public:
  struct Output {
    const Geometry& geometry;
    Channels channels;
    // What it is being fitted to, if anything.
    Channels backdrop{};
  };

  // The monitor can cancel work, which then starts again later.
  Stack(Device& device, Files& files, Monitor& monitor) : context_{device, files, monitor} {}

  // `bring` gives another time point of the same volume.
  void set_input(Uploaded input, Index time_point, Resident::Bring bring = {});
  // Takes those that are enabled. Says whether anything changed.
  bool set_steps(const Steps& steps);
  // These do nothing to a step that is not there, or that they do not suit.
  void control(int id, Control control);
  // It pauses at that iteration, or with none runs to its end.
  void hold(int id, std::optional<Index> iteration);
  void paint(int id, const Stroke& stroke);
  void go_back_to(int id, Index iteration);
  // Gives back the steps' device memory. They are computed again when next advanced.
  void release();
  // Starts those steps again whose files have changed on the disk. Says whether any have.
  bool reread_changed_files();
  bool names_files() const { return !written_.empty(); }

  bool idle() const;
  // Prepares one step, or takes one iteration. A step that fails stops those after it.
  void advance();
  // Ends the turn of the step just advanced if it has taken its steps for a frame or, where it has
  // no such number, if a frame is `wanted`. With `each_step` that number is 1.
  void take_turns(bool wanted, bool each_step);
  // Whether a step has yielded and the others have had their turns, or have some work left.
  bool between_frames() const { return any_yields() && !has_work(); }
  bool following() const { return any_yields() && has_work(); }
  // Whether a step that has yielded takes a set number of steps a frame.
  bool is_paced() const;
  // Whether `steps` would make the work in progress worthless.
  bool superseded_by(const Steps& steps) const;

  Output input() const { return {input_.geometry, input_.channels()}; }
  // What has been computed furthest down the stack; nothing if that is the input.
  std::optional<Output> latest() const;
  // Whether a step that is still to come may give another kind of volume than that.
  bool is_interim() const;
  // Adds a point to the curves of the steps that are running.
  void plot();
  // Reports on this step's kernel, if that is not done yet. Says whether it did.
  bool inspect(int id);
  // The last volume of the steps, from their start and with this in place of its namesake.
  Uploaded computed_with(const Step& variant);
  // Null if the step has recorded nothing.
  std::shared_ptr<Source> recorded_series(int id) const;

  std::vector<StepStatus> statuses() const;
  // The steps as they stand, where a paused one has the number of iterations that it is held at.
  Recipe recipe() const;
  bool is_steered() const;
  // Gives an executor of that recipe the results that it would compute, where they are had.
  void lend_results(Executor& executor);
  // The same for the states that were steered or, with `endless_too`, that have no count.
  void lend_states(Executor& executor, bool endless_too) const;

 private:
  StepRun* find(int id) const;
  bool any_yields() const;
  bool has_work() const;
  bool rests_on_one_that_yields(const StepRun& run) const;
  // The step that has work to do or has failed, and whose inputs are at rest or yield; null if
  // there is none.
  StepRun* frontier() const;
  std::vector<StepRun*> dependents(const StepRun& of) const;
  void outdate_dependents();
  std::shared_ptr<Source> source_of(StepRun& start);
  Uploaded computed_afresh(const StepRun& run, Index time_point, const Step* variant = nullptr);
  static RecipeStep as_it_stands(const StepRun& run);
  static bool is_left_out(const StepRun& run);

  StepRun::Context context_;
  Uploaded input_;
  std::unique_ptr<Resident> resident_input_;
  std::vector<std::unique_ptr<StepRun>> runs_;
  std::map<std::string, std::filesystem::file_time_type> written_;
  int advancing_ = 0;
  // Since the steps that yielded last went on.
  double seconds_leading_ = 0;
  double seconds_following_ = 0;
  // What a step that ends by itself runs for before it lets others follow.
  double shortest_turn_ = 0;
};

}  // namespace voxmill::internal::live
