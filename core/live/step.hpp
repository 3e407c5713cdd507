#pragma once

#include "batch/recipe.hpp"
#include "render/kernel_report.hpp"

namespace voxmill::internal::live {

// A step keeps its id when it is edited or moved.
struct Step : RecipeStep {
  int id = 0;
  bool enabled = true;

  friend bool operator==(const Step&, const Step&) = default;
};

using Steps = std::vector<Step>;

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
  // The one that the error is about, if that is known.
  std::string parameter;
  std::vector<Message> notes;
  // What its operation plots.
  std::vector<double> curve_iterations;
  std::vector<double> curve_values;
  std::shared_ptr<const KernelReport> kernel;
  // What it has found, if it gives more than a volume.
  std::shared_ptr<const Results> results;
};

}  // namespace voxmill::internal::live
