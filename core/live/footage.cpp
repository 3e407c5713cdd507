#include "live/footage.hpp"

#include "backend/field_tools.hpp"
#include "live/document.hpp"

namespace voxmill::internal::live {

VolumeArgument placed_like(VolumeArgument other, const Geometry& frame) {
  const Geometry& own = other->geometry();
  if (!is_bare_twin(own, frame)) return other;
  Geometry geometry = frame;
  geometry.shape = own.shape;
  geometry.forget_channels();
  geometry.vector_field = false;
  auto placed = std::make_shared<Volume>(geometry, other->dtype());
  std::ranges::copy(other->bytes(), placed->bytes().begin());
  return placed;
}

const Volume& RecipeFootage::result() {
  if (sources_.recipe.empty()) return *sources_.input;
  if (!result_) {
    result_ = std::get<VolumeArgument>(
        evaluate(device_, checked_program(sources_.recipe, files_, monitor_), files_,
                 sources_.input, {.replace_nan = sources_.replace_nan}, monitor_));
  }
  return *result_;
}

std::shared_ptr<const Layer> RecipeFootage::layer_of(const Volume& volume, Index time_point) {
  const Geometry geometry = as_vectors(volume.geometry(), sources_.as_vectors);
  const Point reduction =
      reduction_to_fit(geometry, device_.free_memory(), device_.largest_texture());
  if (reduction != Point{1, 1, 1} && !std::exchange(has_warned_, true)) {
    monitor_.warning(fmt::format(
        "the volume is too large for {}, so each {} x {} x {} voxels are drawn as their mean",
        device_.info().id(), reduction.z, reduction.y, reduction.x));
  }
  const Uploaded fields =
      upload_reduced(device_, volume, std::min(time_point, geometry.shape.t - 1), reduction);
  return layers_.make(as_vectors(fields.geometry, sources_.as_vectors), fields.channels());
}

Moment RecipeFootage::at(Index time_point, std::optional<Index> iteration) {
  if (latest_ && latest_->time_point == time_point && latest_->iteration == iteration)
    return *latest_;
  Moment moment = std::exchange(latest_, std::nullopt).value_or(Moment{.time_point = -1});
  moment.after.reset();
  if (std::exchange(moment.time_point, time_point) != time_point) {
    moment.before.reset();
    moment.others.clear();
    if (sources_.with_before && sources_.input && !sources_.recipe.empty())
      moment.before = layer_of(*sources_.input, time_point);
    for (const VolumeArgument& other : sources_.others)
      moment.others.push_back(layer_of(*other, time_point));
  }
  moment.iteration = iteration;
  if (iteration) {
    if (!stack_ || stack_time_point_ != time_point || *iteration < iteration_)
      start_steps(time_point);
    run_steps(iteration);
    const Stack::Output output = stack_->latest().value_or(stack_->input());
    moment.frame = frame_for(output.geometry, sources_.format);
    moment.after = layers_.make(as_vectors(output.geometry, sources_.as_vectors), output.channels);
  } else {
    moment.frame = frame_for(result().geometry(), sources_.format);
    moment.after = layer_of(result(), time_point);
  }
  return *(latest_ = moment);
}

std::pair<Index, Index> RecipeFootage::iterations(Index time_point) {
  if (iterations_) return *iterations_;
  start_steps(time_point);
  run_steps(0);
  const Shape first = stack_->latest().value_or(stack_->input()).geometry.shape;
  const Index last = run_steps({});
  // Before its first iteration, a step stands for its input.
  return *(iterations_ = {
               first == stack_->latest().value_or(stack_->input()).geometry.shape ? 0 : 1, last});
}

void RecipeFootage::start_steps(Index time_point) {
  Steps steps;
  for (const RecipeStep& step : sources_.recipe) {
    steps.push_back({step, static_cast<int>(steps.size()) + 1});
    if (operation_named(step.operation).step_count() != nullptr) iterating_step_ = steps.back().id;
  }
  if (iterating_step_ == 0)
    throw UsageError(
        "no step iterates. Give a recipe with one that does, such as deconvolve or evolve");
  const auto bring = [this](Index t) {
    const Volume blank({Shape::of({1, 1, 1})}, std::vector<float>{0});
    const Volume& volume = sources_.input ? *sources_.input : blank;
    Uploaded fields =
        upload_box(device_, volume, std::min(t, volume.shape().t - 1), {{}, volume.extent()});
    for (const Buffer& buffer : fields.buffers) {
      if (sources_.replace_nan) replace_not_finite(device_, buffer, *sources_.replace_nan);
    }
    return fields;
  };
  stack_ = std::make_unique<Stack>(device_, files_, monitor_);
  stack_->set_input(bring(time_point), time_point, bring);
  stack_->set_steps(steps);
  stack_time_point_ = time_point;
}

Index RecipeFootage::run_steps(std::optional<Index> iteration) {
  stack_->hold(iterating_step_, iteration);
  while (!stack_->idle()) {
    monitor_.throw_if_cancelled();
    stack_->advance();
  }
  for (const StepStatus& status : stack_->statuses()) {
    if (!status.error.empty()) throw Error("step {}: {}", status.id, status.error);
    for (const auto& [level, text] : iteration ? std::vector<Message>() : status.notes)
      level == Message::Level::notice ? monitor_.notice(text) : monitor_.warning(text);
    if (status.id == iterating_step_) iteration_ = status.iterations;
  }
  return iteration_;
}

}  // namespace voxmill::internal::live
