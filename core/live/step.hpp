#pragma once

#include "batch/recipe.hpp"
#include "live/curves.hpp"
#include "ops/operations.hpp"
#include "render/kernel_report.hpp"
#include "render/space.hpp"

namespace voxmill::internal::live {

// A step keeps its id when it is edited or moved.
struct Step : RecipeStep {
  int id = 0;
  bool enabled = true;
  // For one that carries on: it ignores its count, and takes so many steps between two pictures, or
  // with 0 as many as there is time for.
  bool endless = false;
  Index steps_per_frame = 0;
  // It is another layer's, and runs here only for a step that uses its result.
  bool borrowed = false;

  friend bool operator==(const Step&, const Step&) = default;
};

using Steps = std::vector<Step>;

// Calls visit(argument) for the step's input, and for each of its arguments that names a file or a
// link.
template <class AnyStep, class Visit>
void for_each_port(AnyStep& step, const Visit& visit) {
  if (!step.input.text.empty()) visit(step.input);
  for (auto& [name, given] : step.arguments) {
    const Parameter* parameter = operation_named(step.operation).parameter(name);
    for_each_listed(given, [&](auto& one) {
      if (parameter != nullptr && names_port(*parameter, one)) visit(one);
    });
  }
}

enum class Control { run, pause, single_step, reset, replay };

// A field of a step's state.
struct StateField {
  std::string name;
  std::size_t channel = 0;
  bool is_vector = false;
};

// A brush drawn between two places of a frame. It sets a scalar field to the value, or pushes a
// vector field along its way by that much.
struct Stroke {
  Geometry frame;
  Vec3 from;
  Vec3 to;
  StateField field;
  double radius = 1;  // in voxels
  double value = 1;
};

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
  // Unless it has failed, this is why an edit or the next step was refused, and its state is kept.
  std::string error;
  // The one that the error is about, and where in its text, if that is known.
  std::string parameter;
  std::optional<expression::Place> place;
  std::vector<Message> notes;
  Curves curves;
  std::shared_ptr<const KernelReport> kernel;
  // What it has found, if it gives more than a volume.
  std::shared_ptr<const Results> results;

  // The rest are for a step that carries on.
  bool compiling = false;
  // Its settings alone would not give its state.
  bool steered = false;
  std::vector<StateField> fields;
  // The iterations whose states it can go back to.
  std::vector<Index> recorded;
};

}  // namespace voxmill::internal::live
