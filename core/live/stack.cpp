#include "live/stack.hpp"

#include <algorithm>
#include <ranges>

#include "base/text.hpp"

namespace voxmill::internal::live {
namespace {

Steps enabled_of(Steps steps) {
  std::erase_if(steps, [](const Step& step) { return !step.enabled; });
  return steps;
}

}  // namespace

StepRun* Stack::find(int id) const {
  const auto found =
      std::ranges::find_if(runs_, [&](const auto& run) { return run->step.id == id; });
  return found == runs_.end() ? nullptr : found->get();
}

void Stack::set_input(Uploaded input, Index time_point, Resident::Bring bring) {
  for (const auto& run : runs_) run->restart();
  input_ = std::move(input);
  context_.time_point = time_point;
  resident_input_ = std::make_unique<Resident>(context_.device, input_.geometry, time_point,
                                               input_.channels(), std::move(bring));
  resident_input_->source()->lending = Source::Lending::whole_buffers;
}

bool Stack::set_steps(const Steps& steps) {
  const Steps enabled = enabled_of(steps);
  if (std::ranges::equal(runs_, enabled, {}, &StepRun::step)) return false;
  context_.files.refresh(8);
  const Program program = program_of({enabled.begin(), enabled.end()});
  auto before = std::exchange(runs_, {});
  std::vector<const StepRun*> fresh;
  for (StepId index = 0; index < enabled.size(); ++index) {
    const Step& step = enabled[index];
    std::vector<int> used;
    std::optional<UsageError> mistake;
    try {
      for (const Program::Use& use : program.uses_of(index))
        used.push_back(use.link.step ? enabled[*use.link.step].id : 0);
      program.order(index);
    } catch (const UsageError& error) {
      mistake = error;
    }
    const auto old = std::ranges::find_if(
        before, [&](const auto& run) { return run && run->step.id == step.id; });
    if (old != before.end() && (*old)->step == step && (*old)->used == used && !mistake &&
        !(*old)->failed()) {
      runs_.push_back(std::move(*old));
      continue;
    }
    StepRun& run =
        *runs_.emplace_back(std::make_unique<StepRun>(context_, step, program, index, used));
    run.mistake = mistake;
    fresh.push_back(&run);
    if (old == before.end()) continue;
    run.hold = (*old)->hold;
    run.status.kernel = (*old)->status.kernel;  // shown until the new one is ready
  }
  for (const StepRun* run : fresh) restart_dependents(*run);
  return true;
}

void Stack::restart_dependents(const StepRun& of) {
  std::vector<int> outdated{of.step.id};
  for (std::size_t next = 0; next < outdated.size(); ++next) {
    for (const auto& run : runs_) {
      if (std::ranges::count(run->used, outdated[next]) == 0 ||
          std::ranges::count(outdated, run->step.id) > 0)
        continue;
      run->restart();
      outdated.push_back(run->step.id);
    }
  }
}

void Stack::control(int id, Control control) {
  StepRun* run = find(id);
  if (run == nullptr || run->type().step_count() == nullptr) return;
  if (control == Control::reset || run->failed()) run->restart();
  if (run->finished()) return;
  if (control == Control::run) {
    run->hold.reset();
  } else {
    run->hold = run->status.iterations + (control == Control::single_step ? 1 : 0);
  }
  if (control == Control::pause) return;
  run->resident.reset();
  restart_dependents(*run);
}

void Stack::release() {
  for (const auto& run : runs_) run->release();
}

StepRun* Stack::frontier() const {
  const auto first = std::ranges::find_if_not(runs_, &StepRun::at_rest);
  StepRun* run = first == runs_.end() ? nullptr : first->get();
  // A step may use one that comes later in the list.
  for (std::size_t next = 0; run != nullptr && !run->mistake && next < run->used.size();) {
    StepRun* used = find(run->used[next++]);
    if (used == nullptr || used->at_rest()) continue;
    run = used;
    next = 0;
  }
  return run;
}

bool Stack::idle() const {
  const StepRun* next = frontier();
  return input_.buffers.empty() || next == nullptr || next->failed();
}

bool Stack::iterating() const { return !idle() && frontier()->has_result(); }

std::shared_ptr<Source> Stack::source_of(StepRun& start) {
  // One that is held before its first iteration stands for its input.
  StepRun* run = &start;
  while (run != nullptr && !run->has_result())
    run = run->used.empty() ? nullptr : find(run->used[0]);
  if (run == nullptr) return resident_input_->source();
  if (!run->has_volume()) return nullptr;
  if (!run->resident) {
    run->resident = std::make_unique<Resident>(
        context_.device, run->geometry(), run->time_point(), run->channels(),
        [this, run](Index t) { return recomputed(*run, t); });
  }
  return run->resident->source();
}

Uploaded Stack::recomputed(const StepRun& run, Index time_point) {
  Recipe all;
  StepId index = 0;
  for (const auto& other : runs_) {
    if (other.get() == &run) index = all.size();
    all.push_back(as_it_stands(*other));
  }
  Executor executor(context_.device, std::make_shared<const Program>(program_of(all)),
                    context_.files, context_.settings);
  executor.set_input(resident_input_->source());
  return computed_at(executor, index, time_point, context_.monitor);
}

void Stack::advance() {
  StepRun& run = *frontier();
  advancing_ = run.step.id;
  run.advance([&](Executor& executor) {
    executor.set_input(resident_input_->source());
    const std::vector<Program::Use> uses = run.uses();
    for (std::size_t i = 0; i < uses.size(); ++i) {
      const auto step = uses[i].link.step;
      if (!step) continue;
      StepRun& used = *find(run.used.at(i));
      const auto& results = used.status.results;
      executor.supply(*step, source_of(used), results ? std::optional(*results) : std::nullopt);
    }
  });
}

bool Stack::superseded_by(const Steps& steps) const {
  const Steps enabled = enabled_of(steps);
  for (std::size_t i = 0; i < runs_.size(); ++i) {
    if (i == enabled.size() || runs_[i]->step != enabled[i]) return true;
    if (runs_[i]->step.id == advancing_) break;
  }
  return false;
}

std::optional<Stack::Output> Stack::latest() const {
  for (const auto& run : std::views::reverse(runs_)) {
    if (run->has_volume()) return Output{run->geometry(), run->channels()};
  }
  return std::nullopt;
}

void Stack::record_change() {
  if (!idle()) frontier()->record_change();
}

bool Stack::inspect(int id) {
  StepRun* run = find(id);
  return run != nullptr && run->inspect();
}

std::vector<StepStatus> Stack::statuses() const {
  using enum StepStatus::State;
  const StepRun* next = idle() ? nullptr : frontier();
  std::vector<StepStatus> statuses;
  for (const auto& run : runs_) {
    StepStatus& status = statuses.emplace_back(run->status);
    if (run->failed()) {
      status.state = failed;
    } else if (run->at_rest()) {
      status.state = run->finished() ? done : paused;
    } else if (run.get() == next) {
      status.state = running;
    }
  }
  return statuses;
}

RecipeStep Stack::as_it_stands(const StepRun& run) {
  RecipeStep step = run.step;
  // With no arguments, select changes nothing.
  if (run.hold == 0) return {"select", {}, step.label, step.input, step.saves};
  if (!run.hold || run.finished()) return step;
  std::string& count = step.arguments[run.type().step_count()->name].text;
  count = std::to_string(std::min(*run.hold, parse_integer(count).value_or(*run.hold)));
  return step;
}

bool Stack::is_left_out(const StepRun& run) {
  return run.hold == 0 && run.step.label.empty() && run.step.input == Argument();
}

Recipe Stack::recipe() const {
  Recipe recipe;
  for (const auto& run : runs_) {
    if (!is_left_out(*run)) recipe.push_back(as_it_stands(*run));
  }
  return recipe;
}

void Stack::lend_results(Executor& executor) {
  // A channel that stopped by itself before a pause would go on further under the recipe.
  const auto is_as_in_recipe = [](const auto& run) {
    return run->at_rest() && (run->finished() || run->in_step());
  };
  if (input_.geometry.shape.t > 1 || !std::ranges::all_of(runs_, is_as_in_recipe)) return;
  StepId step = 0;
  for (const auto& run : runs_) {
    if (is_left_out(*run)) continue;
    const auto& results = run->status.results;
    if (run->has_volume() && run->geometry().shape.t == 1 && !run->moves_values() &&
        !run->type().on_host)
      executor.supply(step, source_of(*run), results ? std::optional(*results) : std::nullopt);
    ++step;
  }
}

}  // namespace voxmill::internal::live
