#include "gui/panels/panels.hpp"

namespace voxmill::internal::gui {
namespace {

std::string usual_size(const Viewer& viewer) {
  return is_gpu(viewer.session.device()) ? "128" : "64";
}

}  // namespace

void open_rule(Viewer& viewer, const std::string& rule, bool alone,
               const std::optional<std::string>& size) {
  const std::string text = operation_named("evolve").parameter("rule")->spelt_out(rule, "", "");
  Step step{{"evolve", {{"rule", text}}}};
  step.endless = viewer.options().runs_rules_endlessly;
  try {
    step.steps_per_frame = expression::parse_rule(text).steps_per_frame;
  } catch (const expression::Mistake&) {  // NOLINT(bugprone-empty-catch): the editor marks it
  }
  if (alone) step.arguments["size"] = size.value_or(usual_size(viewer));
  const auto start = [&viewer, step, alone] {
    viewer.toasts.clear();
    viewer.session.paced = false;
    if (alone) viewer.session.open({{{WorkLayer()}, {}}, {}});
    viewer.session.add_step(step);
  };
  alone ? ask_before(viewer, start) : start();
}

void add_step(Viewer& viewer, const OperationType& type) {
  Session& session = viewer.session;
  Step step{{type.name, starting_arguments(type)}};
  step.endless = type.plots == Plot::own;
  for (const Parameter& parameter : type.parameters) {
    if (parameter.terms.is_grid && session.document().is_blank() && session.layer().steps.empty())
      step.arguments[parameter.name] = usual_size(viewer);
  }
  session.add_step(step);
}

void toggle_running(Viewer& viewer) {
  const Session& session = viewer.session;
  for (const StepStatus& status : session.snapshot().steps) {
    if (status.state == StepStatus::State::running && status.iteration_limit != 1) {
      session.worker().control(status.id, Control::pause);
      return;
    }
  }
  for (const StepStatus& status : session.snapshot().steps) {
    if (status.state == StepStatus::State::paused)
      session.worker().control(status.id, Control::run);
  }
}

void run_step(Viewer& viewer, int step) {
  Session& session = viewer.session;
  const StepStatus* status = session.snapshot().status_of(step);
  if (status != nullptr && status->state == StepStatus::State::done)
    session.layer().find_step(step)->endless = true;
  session.worker().control(step, Control::run);
}

void toggle_pinned(Viewer& viewer) {
  const bool was_pinned = has_pinned(viewer.session.snapshot());
  viewer.session.worker().pin(!was_pinned);
  viewer.session.presentation.compared_layer = 0;
  viewer.appearance().compare = was_pinned ? Compare::after : Compare::side_by_side;
}

}  // namespace voxmill::internal::gui
