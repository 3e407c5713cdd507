#pragma once

#include <memory>
#include <string>
#include <vector>

#include "render/kernel_report.hpp"
#include "render/layer.hpp"
#include "batch/recipe.hpp"

namespace voxmill::internal::live {

// A step keeps its id when it is edited or moved.
struct Step : RecipeStep {
  int id = 0;
  bool enabled = true;

  friend bool operator==(const Step&, const Step&) = default;
};

using Steps = std::vector<Step>;

// Whether its steps can be watched, and a count of them written into a recipe.
bool is_iterative(const OperationType& type);

enum class Control { run, pause, single_step, reset };

struct Message {
  enum class Level { notice, warning, error };

  Level level;
  std::string text;
};

struct StepStatus {
  enum class State { waiting, running, paused, done, failed };

  int id = 0;
  State state = State::waiting;
  Index iterations = 0;
  Index iteration_limit = 0;
  double seconds = 0;
  std::string error;
  std::vector<Message> notes;
  // The runner's misfit if it has one, and otherwise the RMS change from the step's input.
  bool curve_is_misfit = false;
  std::vector<double> curve_iterations;
  std::vector<double> curve_values;
  std::shared_ptr<const KernelReport> kernel;
};

// Steps applied to one time point on a device, a little at a time. Each keeps its result, so that
// a change recomputes only from there on. Channels advance together.
class Stack {
 public:
  struct Output {
    const Geometry& geometry;
    Channels channels;
  };

  // The monitor can cancel work, which then starts again later.
  Stack(Device& device, VolumeLoader load, Monitor& monitor);
  Stack(const Stack&) = delete;
  Stack& operator=(const Stack&) = delete;
  ~Stack();

  void set_input(Uploaded input, Index time_point);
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
  // Adds a point to the curve of a running step that measures no misfit itself.
  void record_change();
  // Reports on this step's kernel, if that is not done yet. Says whether it did.
  bool inspect(int id);

  std::vector<StepStatus> statuses() const;
  // The steps as they stand, where a paused one has the number of iterations that it is held at.
  Recipe recipe() const;
  // Whether latest() is what that recipe gives.
  bool matches_recipe() const;

 private:
  class Stage;

  // The first stage that has work to do or has failed; past the end if there is none.
  std::size_t frontier() const;
  std::size_t first_change(const Steps& enabled) const;
  std::optional<Output> output_before(std::size_t stage) const;
  void restart_from(std::size_t stage);

  Device& device_;
  VolumeLoader load_;
  Monitor& monitor_;
  Uploaded input_;
  Index time_point_ = 0;
  std::vector<std::unique_ptr<Stage>> stages_;
  std::size_t advancing_ = 0;
};

}  // namespace voxmill::internal::live
