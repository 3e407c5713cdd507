#include "live/stack.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/text.hpp"

namespace voxmill::internal::live {
namespace {

// A step that ends by itself is first followed after this long, and gives followers at most that.
constexpr double first_turn = 0.1;
constexpr double longest_following = 1;

Steps enabled_of(Steps steps) {
  std::erase_if(steps, [](const Step& step) { return !step.enabled; });
  return steps;
}

}  // namespace

StepRun* Stack::find(int id) const {
  const auto found =
      std::ranges::find_if(runs_, [&](const auto& run) { return run->step().id == id; });
  return found == runs_.end() ? nullptr : found->get();
}

void Stack::set_input(Uploaded input, Index time_point, Resident::Bring bring) {
  // One that makes its own grid has nothing to do with the input.
  for (const auto& run : runs_) {
    if (std::ranges::count(run->used, 0) == 0 && run->has_state()) continue;
    run->restart();
    run->moved = true;
  }
  outdate_dependents();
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
  Recipe recipe(enabled.size());
  std::ranges::transform(enabled, recipe.begin(), StepRun::as_run);
  const Program program = program_of(recipe);
  auto before = std::exchange(runs_, {});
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
    const auto found = std::ranges::find_if(
        before, [&](const auto& run) { return run && run->step().id == step.id; });
    StepRun* old = found == before.end() ? nullptr : found->get();
    if (old != nullptr && old->used == used && !mistake && !old->failed() &&
        (old->step() == step || old->carry_on_as(step, program, index))) {
      runs_.push_back(std::move(*found));
      continue;
    }
    StepRun& run =
        *runs_.emplace_back(std::make_unique<StepRun>(context_, step, program, index, used));
    run.mistake = mistake;
    run.moved = true;
    if (old == nullptr) continue;
    run.hold = old->hold;
    run.status.kernel = old->status.kernel;  // shown until the new one is ready
  }
  shortest_turn_ = first_turn;
  reread_changed_files();
  return true;
}

bool Stack::reread_changed_files() {
  const auto before = std::exchange(written_, {});
  bool any = false;
  for (const auto& run : runs_) {
    bool has_changed = false;
    for_each_port(run->step(), [&](const Argument& port) {
      if (looks_like_link(port.text)) return;
      std::error_code missing;
      const auto now =
          written_.emplace(port.text, std::filesystem::last_write_time(port.text, missing))
              .first->second;
      has_changed |= before.contains(port.text) && before.at(port.text) != now;
    });
    if (has_changed) run->release();
    any |= has_changed;
  }
  if (any) context_.files.refresh(0);
  outdate_dependents();
  return any;
}

std::vector<StepRun*> Stack::dependents(const StepRun& of) const {
  std::vector<StepRun*> found;
  for (std::size_t next = 0; next <= found.size(); ++next) {
    const int id = (next == 0 ? of : *found[next - 1]).step().id;
    for (const auto& run : runs_) {
      if (run.get() != &of && std::ranges::count(run->used, id) > 0 &&
          std::ranges::count(found, run.get()) == 0)
        found.push_back(run.get());
    }
  }
  return found;
}

// Between its turns a step changes unseen, so its followers keep what they have until it yields.
void Stack::outdate_dependents() {
  for (const auto& run : runs_) {
    if (!run->moved && !(run->changed && (run->yields || run->at_rest()))) continue;
    run->moved = run->changed = false;
    run->resident.reset();
    for (StepRun* dependent : dependents(*run)) dependent->restart();
  }
}

void Stack::control(int id, Control control) {
  StepRun* run = find(id);
  if (run == nullptr || run->type().step_count() == nullptr) return;
  run->control(control);
  run->yields = false;
  outdate_dependents();
}

void Stack::hold(int id, std::optional<Index> iteration) {
  if (StepRun* run = find(id)) run->hold = iteration;
}

void Stack::paint(int id, const Stroke& stroke) {
  StepRun* run = find(id);
  if (run == nullptr) return;
  run->paint(stroke);
  if (run->at_rest()) outdate_dependents();
}

void Stack::go_back_to(int id, Index iteration) {
  StepRun* run = find(id);
  if (run == nullptr) return;
  run->go_back_to(iteration);
  run->yields = false;
  outdate_dependents();
}

void Stack::release() {
  for (const auto& run : runs_) run->release();
}

bool Stack::any_yields() const { return std::ranges::any_of(runs_, &StepRun::yields); }

bool Stack::rests_on_one_that_yields(const StepRun& run) const {
  return std::ranges::any_of(runs_, [&](const auto& other) {
    return other->yields && std::ranges::count(dependents(*other), &run) > 0;
  });
}

StepRun* Stack::frontier() const {
  // One without end could never catch up, so it waits until what it follows is at rest.
  std::set<const StepRun*> passed_over;
  for (const auto& run : runs_) {
    if (run->yields || run->at_rest()) passed_over.insert(run.get());
    if (!run->is_endless() || !rests_on_one_that_yields(*run)) continue;
    passed_over.insert(run.get());
    for (const StepRun* dependent : dependents(*run)) passed_over.insert(dependent);
  }
  const auto first = std::ranges::find_if(
      runs_, [&](const auto& run) { return !passed_over.contains(run.get()); });
  StepRun* run = first == runs_.end() ? nullptr : first->get();
  // A step may use one that comes later in the list.
  for (std::size_t next = 0; run != nullptr && !run->mistake && next < run->used.size();) {
    StepRun* used = find(run->used[next++]);
    if (used == nullptr || passed_over.contains(used)) continue;
    run = used;
    next = 0;
  }
  return run;
}

bool Stack::has_work() const {
  const StepRun* next = frontier();
  return next != nullptr && !next->failed();
}

bool Stack::idle() const { return input_.buffers.empty() || (!has_work() && !any_yields()); }

bool Stack::is_paced() const {
  return std::ranges::any_of(
      runs_, [](const auto& run) { return run->yields && run->step().steps_per_frame > 0; });
}

std::shared_ptr<Source> Stack::source_of(StepRun& start) {
  // One that is held before its first iteration stands for its input.
  StepRun* run = &start;
  while (run != nullptr && !run->has_result())
    run = run->used.empty() ? nullptr : find(run->used[0]);
  if (run == nullptr) return resident_input_->source();
  if (!run->has_volume()) return nullptr;
  if (!run->resident) {
    const Lockstep& own = run->executors();
    run->resident = std::make_unique<Resident>(
        context_.device, own.geometry(), own.time_point(), own.channels(), [this, run](Index t) {
          if (!run->status.steered) return computed_afresh(*run, t);
          throw Error(
              "a step above was steered at this time point alone. Reset it, or use no other");
        });
  }
  return run->resident->source();
}

Uploaded Stack::computed_afresh(const StepRun& run, Index time_point, const Step* variant) {
  Recipe all;
  StepId index = 0;
  for (const auto& other : runs_) {
    if (other.get() == &run) index = all.size();
    const bool is_varied = variant != nullptr && other->step().id == variant->id;
    all.push_back(is_varied ? RecipeStep(*variant) : as_it_stands(*other));
    if (other->type().carries_on) all.back().arguments.erase("record-every");
  }
  const Settings settings{.may_tile = false};
  Executor executor(context_.device, std::make_shared<const Program>(program_of(all)),
                    context_.files, settings);
  executor.set_input(resident_input_->source());
  const Index last = executor.settle(index, context_.monitor).geometry().shape.t - 1;
  return computed_at(executor, index, std::min(time_point, last), context_.monitor);
}

Uploaded Stack::computed_with(const Step& variant) {
  if (input_.buffers.empty())
    throw Error("the volume is too large for that. Preview on a box first");
  for (const auto& run : std::views::reverse(runs_)) {
    if (run->type().gives == ValueKind::volume && !run->type().on_host)
      return computed_afresh(*run, context_.time_point, &variant);
  }
  throw Error("no step gives a volume that could be shown");
}

std::shared_ptr<Source> Stack::recorded_series(int id) const {
  const StepRun* run = find(id);
  return run != nullptr ? run->recording().series() : nullptr;
}

void Stack::advance() {
  const bool is_slow =
      seconds_following_ > std::max(longest_following, shortest_turn_) &&
      std::ranges::none_of(runs_, [](const auto& run) { return run->yields && run->is_endless(); });
  if (between_frames() || (any_yields() && is_slow)) {
    shortest_turn_ = is_slow ? 4 * seconds_following_ : seconds_following_;
    seconds_leading_ = seconds_following_ = 0;
    for (const auto& run : runs_) run->yields = false;
  }
  if (!has_work()) return;
  StepRun& run = *frontier();
  advancing_ = run.step().id;
  const Timed timed(rests_on_one_that_yields(run) ? seconds_following_ : seconds_leading_);
  run.advance([&](Executor& executor, const std::vector<Program::Use>& uses) {
    executor.set_input(resident_input_->source());
    for (std::size_t i = 0; i < uses.size(); ++i) {
      const auto step = uses[i].link.step;
      if (!step) continue;
      StepRun& used = *find(run.used.at(i));
      const auto& results = used.status.results;
      executor.supply(*step, source_of(used), results ? std::optional(*results) : std::nullopt);
    }
  });
  outdate_dependents();
}

void Stack::take_turns(bool wanted, bool each_step) {
  StepRun* run = find(advancing_);
  if (run == nullptr || run->steps_in_turn == 0 || !run->has_volume() || run->at_rest() ||
      rests_on_one_that_yields(*run))
    return;
  const Index steps = each_step ? 1 : run->step().steps_per_frame;
  // Followers get no more time than the step that they follow.
  const bool has_had_time =
      run->is_endless() || seconds_leading_ >= shortest_turn_ || dependents(*run).empty();
  if (steps > 0 ? run->steps_in_turn < steps : !wanted || !has_had_time) return;
  run->yields = true;
  run->steps_in_turn = 0;
  outdate_dependents();
}

bool Stack::superseded_by(const Steps& steps) const {
  const Steps enabled = enabled_of(steps);
  for (std::size_t i = 0; i < runs_.size(); ++i) {
    if (i == enabled.size() || runs_[i]->step() != enabled[i]) return true;
    if (runs_[i]->step().id == advancing_) break;
  }
  return false;
}

std::optional<Stack::Output> Stack::latest() const {
  // What follows a step is out of date until that one yields.
  std::set<const StepRun*> outdated;
  for (const auto& run : runs_) {
    if (!run->changed || run->yields) continue;
    for (const StepRun* dependent : dependents(*run)) outdated.insert(dependent);
  }
  for (const auto& run : std::views::reverse(runs_)) {
    if (run->has_volume() && !outdated.contains(run.get()) && !run->step().borrowed)
      return Output{run->executors().geometry(), run->executors().channels(),
                    run->executors().backdrop()};
  }
  return std::nullopt;
}

bool Stack::is_interim() const {
  return !idle() && std::ranges::any_of(runs_, [](const auto& run) {
    return run->type().gives == ValueKind::volume && !run->has_result() && !run->at_rest();
  });
}

void Stack::plot() {
  for (const auto& run : runs_) {
    if (run->type().plots == Plot::change && !run->at_rest()) run->plot();
  }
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
    if (run->step().borrowed && !run->failed()) continue;
    StepStatus& status = statuses.emplace_back(run->status);
    if (run->failed()) {
      status.state = failed;
    } else if (run->at_rest()) {
      status.state = run->finished() ? done : paused;
    } else if (run.get() == next || run->yields) {
      status.state = running;
    }
  }
  return statuses;
}

RecipeStep Stack::as_it_stands(const StepRun& run) {
  RecipeStep step = run.in_force();
  // With no arguments, select changes nothing.
  if (run.hold == 0 && !run.has_state()) return {"select", {}, step.label, step.input, step.saves};
  if (run.has_state() && (run.at_rest() || run.step().endless)) {
    const std::string& count = run.type().step_count()->name;
    if (run.status.iterations != run.status.iteration_limit || step.arguments.contains(count))
      step.arguments[count] = std::to_string(run.status.iterations);
    return step;
  }
  if (!run.hold || run.finished()) return step;
  // A count alone would bring another method.
  for (const auto& [name, value] : run.has_result() ? run.executors().chosen() : Row()) {
    if (name == "method") step.arguments[name] = to_string(value);
  }
  std::string& count = step.arguments[run.type().step_count()->name].text;
  count = std::to_string(std::min(*run.hold, parse_integer(count).value_or(*run.hold)));
  return step;
}

bool Stack::is_left_out(const StepRun& run) {
  const Step& step = run.step();
  return run.hold == 0 && !run.has_state() && step.label.empty() && step.input == Argument();
}

Recipe Stack::recipe() const {
  Recipe recipe;
  for (const auto& run : runs_) {
    if (!is_left_out(*run)) recipe.push_back(as_it_stands(*run));
  }
  return recipe;
}

bool Stack::is_steered() const {
  return std::ranges::any_of(runs_, [](const auto& run) { return run->status.steered; });
}

void Stack::lend_results(Executor& executor) {
  // A channel that stopped by itself before a pause would go on further under the recipe.
  const auto is_as_in_recipe = [](const auto& run) {
    return run->at_rest() && (run->finished() || run->executors().in_step()) &&
           !run->in_force().arguments.contains("record-every");
  };
  if (input_.geometry.shape.t > 1 || !std::ranges::all_of(runs_, is_as_in_recipe)) return;
  StepId step = 0;
  for (const auto& run : runs_) {
    if (is_left_out(*run)) continue;
    const auto& results = run->status.results;
    const Lockstep& own = run->executors();
    if (run->has_volume() && own.geometry().shape.t == 1 && !own.moves_values() &&
        !run->type().on_host && run->type().plots != Plot::own)
      executor.supply(step, source_of(*run), results ? std::optional(*results) : std::nullopt);
    ++step;
  }
}

void Stack::lend_states(Executor& executor, bool endless_too) const {
  StepId step = 0;
  for (const auto& run : runs_) {
    if (is_left_out(*run)) continue;
    if (run->has_state() && (run->status.steered || (endless_too && run->step().endless))) {
      const Lockstep& own = run->executors();
      executor.supply(
          step,
          std::make_shared<Source>(downloaded(context_.device, own.geometry(), own.channels())),
          Results{{Value(), run->status.curves.table()}});
    }
    ++step;
  }
}

}  // namespace voxmill::internal::live
