#include "live/streamed_steps.hpp"

namespace voxmill::internal::live {
namespace {

// What is said of a step was heard when it was first settled.
class OnlyCancelling final : public Monitor {
 public:
  explicit OnlyCancelling(const Monitor& monitor) : monitor_(monitor) {}
  bool cancelled() const override { return monitor_.cancelled(); }

 private:
  const Monitor& monitor_;
};

void note_failure(StepStatus& status, const Error& error) {
  status.state = StepStatus::State::failed;
  status.error = error.what();
  status.parameter = error.parameter;
  if (const auto* placed = dynamic_cast<const expression::Mistake*>(&error))
    status.place = placed->place;
}

}  // namespace

std::optional<StreamedSteps> StreamedSteps::of(const Steps& steps, Device& device, Files& files,
                                               const Document& document, const Settings& settings) {
  StreamedSteps streamed(device, files, document, settings);
  for (const Step& step : steps) {
    if (!step.enabled) continue;
    const OperationType& type = operation_named(step.operation);
    if (type.studies || type.on_host || type.gives != ValueKind::volume ||
        type.step_count() != nullptr)
      return std::nullopt;
    streamed.recipe_.push_back(step);
    streamed.statuses_.push_back({.id = step.id, .iteration_limit = 1});
  }
  const auto program = std::make_shared<Program>(program_of(streamed.recipe_));
  Messages heard;
  for (StepId step = 0; step < program->size(); ++step) {
    StepStatus& status = streamed.statuses_[step];
    try {
      program->check(step, files, heard);
      Executor executor(device, program, files, settings);
      executor.set_input(document.source(heard));
      const Node& node = executor.settle(step, heard);
      if (node.access() != Access::streams || node.footprint.survey) return std::nullopt;
      if (step == program->last()) streamed.geometry_ = node.geometry();
      status.state = StepStatus::State::done;
    } catch (const Error& error) {
      note_failure(status, error);
      break;
    }
    for (const auto& [text, warns] : heard.take())
      status.notes.push_back({warns ? Message::Level::warning : Message::Level::notice, text});
  }
  return streamed;
}

std::optional<Uploaded> StreamedSteps::compute(const Box& box, Index time_point, Monitor& monitor) {
  const auto listed = [](Point p) { return fmt::format("{},{},{}", p.z, p.y, p.x); };
  Recipe recipe = recipe_;
  recipe.push_back({"crop", {{"start", listed(box.corner)}, {"size", listed(box.extent)}}});
  OnlyCancelling quiet(monitor);
  try {
    const Timed timed(statuses_.back().seconds = 0);
    Executor executor(*device_, checked_program(recipe, *files_, quiet), *files_, *settings_);
    executor.set_input(document_->source(quiet));
    const Index last = executor.settle(recipe_.size(), quiet).geometry().shape.t - 1;
    return computed_at(executor, recipe_.size(), std::min(time_point, last), quiet);
  } catch (const Cancelled&) {
    throw;
  } catch (const Error& error) {
    note_failure(statuses_.back(), error);
    geometry_.reset();
    return std::nullopt;
  }
}

}  // namespace voxmill::internal::live
