#include "live/stack.hpp"

#include <algorithm>
#include <chrono>

#include "backend/loops.hpp"
#include "base/text.hpp"
#include "kernels/readouts.hpp"
#include "ops/operations.hpp"
#include "exec/guards.hpp"

namespace voxmill::internal::live {
namespace {

constexpr auto iterations_flag = "iterations";
constexpr std::size_t longest_curve = 4096;

Steps enabled_of(Steps steps) {
  std::erase_if(steps, [](const Step& step) { return !step.enabled; });
  return steps;
}

}  // namespace

bool is_iterative(const OperationType& type) {
  return std::ranges::find(type.parameters, iterations_flag, &Parameter::name) !=
         type.parameters.end();
}

// One step, with a runner for each of its items. It is their monitor, to collect what they say.
class Stack::Stage final : public Monitor {
 public:
  Step step;
  std::optional<Index> hold;  // the iteration at which it pauses
  StepStatus status;

  Stage(Stack& stack, Step given) : step(std::move(given)), stack_(stack) { status.id = step.id; }

  void notice(std::string_view message) override { note(Message::Level::notice, message); }
  void warning(std::string_view message) override { note(Message::Level::warning, message); }
  bool cancelled() const override { return stack_.monitor_.cancelled(); }

  bool failed() const { return !status.error.empty(); }
  bool has_result() const { return started_ && status.iterations > 0; }
  bool finished() const { return has_result() && std::ranges::all_of(runners_, &Runner::finished); }
  bool at_rest() const {
    return !failed() && (finished() || (started_ && hold && status.iterations >= *hold));
  }
  bool in_step() const {
    return std::ranges::all_of(
        runners_, [&](const auto& runner) { return runner->steps_done() == status.iterations; });
  }

  void restart() {
    started_ = false;
    status = {.id = step.id,
              .iteration_limit = status.iteration_limit,
              .notes = runners_.empty() ? std::vector<Message>() : notes_of_preparing_,
              .kernel = status.kernel};
  }
  void release() {
    runners_.clear();
    copies_.clear();
    restart();
  }

  // `own_copy` is for an input that belongs to another runner, and may not be a whole buffer.
  void advance(const Output& input, bool own_copy) {
    const auto begin = std::chrono::steady_clock::now();
    try {
      if (!started_) {
        start(input, own_copy);
      } else {
        iterate();
      }
    } catch (const Cancelled&) {
      release();
    } catch (const OutOfMemory& error) {
      fail(fmt::format("{}. Draw a box to preview on it", error.what()));
    } catch (const std::exception& error) {
      fail(error.what());
    }
    status.seconds +=
        std::chrono::duration<double>(std::chrono::steady_clock::now() - begin).count();
  }

  Output output() const {
    Output output{footprint_.output, {}};
    for (const auto& runner : runners_) {
      for (const ConstField& field : runner->result()) output.channels.push_back(field);
    }
    return output;
  }

  void record_change() {
    if (!has_result() || status.curve_is_misfit || status.iteration_limit == 1 ||
        footprint_.output.shape != geometry_.shape) {
      return;
    }
    const Channels result = output().channels;
    Moments change;
    for (std::size_t c = 0; c < result.size(); ++c)
      change.merge(reduce(stack_.device_, result[c].extent, Deviations{result[c], inputs_[c], 0}));
    record(std::sqrt(change.squares / static_cast<double>(std::max<Index>(change.count, 1))));
  }

  bool inspect() {
    if (inspected_ || !operation_ || !started_) return false;
    inspected_ = true;
    Monitor silent;
    const VolumeArgument kernel = operation_->kernel(geometry_, silent);
    status.kernel = kernel ? std::make_shared<KernelReport>(report_on_kernel(*kernel)) : nullptr;
    return true;
  }

 private:
  void note(Message::Level level, std::string_view text) {
    if (std::ranges::find(status.notes, text, &Message::text) == status.notes.end())
      status.notes.push_back({level, std::string(text)});
  }

  void fail(std::string message) {
    release();
    status.error = std::move(message);
    status.kernel.reset();
  }

  void prepare(const Geometry& geometry, bool own_copy) {
    release();
    inspected_ = false;
    geometry_ = geometry;
    if (!operation_)
      operation_ = operation_named(step.operation).configure(step.arguments, stack_.load_);
    footprint_ = operation_->footprint(geometry);
    const Index items = geometry.shape.c / footprint_.item_inputs;
    const Index copies = own_copy ? geometry.shape.c : 0;
    require_memory(stack_.device_,
                   footprint_.memory * items + float_volumes(geometry.shape.extent(), copies));
    for (Index c = 0; c < copies; ++c)
      copies_.push_back(stack_.device_.allocate(geometry.shape.extent()));
    for (Index i = 0; i < items; ++i)
      runners_.push_back(operation_->prepare(stack_.device_, geometry, *this));
    notes_of_preparing_ = status.notes;
  }

  void start(const Output& input, bool own_copy) {
    if (runners_.empty() || geometry_ != input.geometry || own_copy == copies_.empty())
      prepare(input.geometry, own_copy);
    inputs_ = input.channels;
    for (std::size_t c = 0; c < copies_.size(); ++c) {
      stack_.device_.copy(inputs_[c], copies_[c]);
      inputs_[c] = copies_[c];
    }
    finite_input_ = true;
    Index channel = 0;
    for (const auto& runner : runners_) {
      const auto first = inputs_.begin() + channel;
      const Item item{{first, first + footprint_.item_inputs}, stack_.time_point_, channel};
      finite_input_ &= check_input(stack_.device_, item, footprint_);
      runner->start(item, *this);
      channel += footprint_.item_inputs;
    }
    status.iteration_limit = runners_.at(0)->step_limit();
    started_ = true;
  }

  void iterate() {
    for (const auto& runner : runners_) {
      if (!runner->finished()) runner->step(*this);
    }
    ++status.iterations;
    stack_.device_.keep_pace();
    std::optional<double> misfit;
    for (const auto& runner : runners_) {
      if (const auto own = runner->misfit()) misfit = misfit.value_or(0) + *own;
    }
    if (misfit) {
      status.curve_is_misfit = true;
      record(*misfit / static_cast<double>(runners_.size()));
    }
    // Measuring the change costs about as much as a step, so it is done ever more rarely.
    const auto& recorded = status.curve_iterations;
    if (at_rest() || recorded.empty() ||
        static_cast<double>(status.iterations) >= 1.5 * recorded.back())
      record_change();
    if (!at_rest()) return;
    if (finite_input_) check_result(stack_.device_, output().channels);
  }

  void record(double value) {
    auto& iterations = status.curve_iterations;
    const auto iteration = static_cast<double>(status.iterations);
    if (!iterations.empty() && iterations.back() == iteration) return;
    if (iterations.size() == longest_curve) {
      for (auto* series : {&iterations, &status.curve_values}) {
        for (std::size_t i = 0; i < longest_curve / 2; ++i) (*series)[i] = (*series)[2 * i];
        series->resize(longest_curve / 2);
      }
    }
    iterations.push_back(iteration);
    status.curve_values.push_back(value);
  }

  Stack& stack_;
  std::unique_ptr<Operation> operation_;
  Geometry geometry_;
  Footprint footprint_;
  std::vector<Buffer> copies_;
  Channels inputs_;
  std::vector<std::unique_ptr<Runner>> runners_;
  std::vector<Message> notes_of_preparing_;
  bool started_ = false;
  bool finite_input_ = true;
  bool inspected_ = false;
};

Stack::Stack(Device& device, VolumeLoader load, Monitor& monitor)
    : device_(device), load_(std::move(load)), monitor_(monitor) {}

Stack::~Stack() = default;

void Stack::set_input(Uploaded input, Index time_point) {
  restart_from(0);
  input_ = std::move(input);
  time_point_ = time_point;
}

std::size_t Stack::first_change(const Steps& enabled) const {
  std::size_t same = 0;
  while (same < std::min(enabled.size(), stages_.size()) && stages_[same]->step == enabled[same])
    ++same;
  return same;
}

bool Stack::set_steps(const Steps& steps) {
  const Steps enabled = enabled_of(steps);
  const std::size_t same = first_change(enabled);
  if (same == enabled.size() && same == stages_.size()) return false;
  auto before = std::exchange(stages_, {});
  for (const Step& step : enabled) {
    const auto old = std::ranges::find_if(
        before, [&](const auto& stage) { return stage && stage->step.id == step.id; });
    if (old != before.end() && (*old)->step == step) {
      stages_.push_back(std::move(*old));
      continue;
    }
    const auto& stage = stages_.emplace_back(std::make_unique<Stage>(*this, step));
    if (old == before.end()) continue;
    stage->hold = (*old)->hold;
    stage->status.kernel = (*old)->status.kernel;  // shown until the new one is ready
  }
  restart_from(same);
  return true;
}

void Stack::control(int id, Control control) {
  for (std::size_t i = 0; i < stages_.size(); ++i) {
    Stage& stage = *stages_[i];
    if (stage.step.id != id || !is_iterative(operation_named(stage.step.operation))) continue;
    if (control == Control::reset || stage.failed()) restart_from(i);
    if (stage.finished()) return;
    if (control == Control::run) {
      stage.hold.reset();
    } else {
      stage.hold = stage.status.iterations + (control == Control::single_step ? 1 : 0);
    }
    if (control != Control::pause) restart_from(i + 1);
  }
}

void Stack::release() {
  for (const auto& stage : stages_) stage->release();
}

void Stack::restart_from(std::size_t stage) {
  for (; stage < stages_.size(); ++stage) stages_[stage]->restart();
}

std::size_t Stack::frontier() const {
  return std::ranges::find_if_not(stages_, &Stage::at_rest) - stages_.begin();
}

bool Stack::idle() const {
  const std::size_t next = frontier();
  return input_.buffers.empty() || next == stages_.size() || stages_[next]->failed();
}

bool Stack::iterating() const { return !idle() && stages_[frontier()]->has_result(); }

void Stack::advance() {
  advancing_ = frontier();
  const auto earlier = output_before(advancing_);
  stages_.at(advancing_)->advance(earlier.value_or(input()), earlier.has_value());
}

bool Stack::superseded_by(const Steps& steps) const {
  return first_change(enabled_of(steps)) <= advancing_;
}

std::optional<Stack::Output> Stack::output_before(std::size_t stage) const {
  while (stage-- > 0) {
    if (stages_[stage]->has_result()) return stages_[stage]->output();
  }
  return std::nullopt;
}

std::optional<Stack::Output> Stack::latest() const { return output_before(stages_.size()); }

void Stack::record_change() {
  if (!idle()) stages_[frontier()]->record_change();
}

bool Stack::inspect(int id) {
  return std::ranges::any_of(
      stages_, [&](const auto& stage) { return stage->step.id == id && stage->inspect(); });
}

std::vector<StepStatus> Stack::statuses() const {
  using enum StepStatus::State;
  const std::size_t next = frontier();
  std::vector<StepStatus> statuses;
  for (const auto& stage : stages_) {
    StepStatus& status = statuses.emplace_back(stage->status);
    if (stage->failed()) {
      status.state = failed;
    } else if (stage->at_rest()) {
      status.state = stage->finished() ? done : paused;
    } else if (statuses.size() == next + 1 && !idle()) {
      status.state = running;
    }
  }
  return statuses;
}

Recipe Stack::recipe() const {
  Recipe recipe;
  for (const auto& stage : stages_) {
    if (stage->hold == 0) continue;
    RecipeStep& step = recipe.emplace_back(stage->step);
    if (!stage->hold || stage->finished()) continue;
    std::string& count = step.arguments[iterations_flag].text;
    count = std::to_string(std::min(*stage->hold, parse_integer(count).value_or(*stage->hold)));
  }
  return recipe;
}

bool Stack::matches_recipe() const {
  // A channel that stopped by itself before a pause would go on further under the recipe.
  return std::ranges::all_of(stages_, [](const auto& stage) {
    return stage->at_rest() && (stage->finished() || stage->in_step());
  });
}

}  // namespace voxmill::internal::live
