#include "live/step_run.hpp"

#include <algorithm>
#include <thread>

#include "backend/loops.hpp"
#include "kernels/rule_terms.hpp"
#include "ops/operations.hpp"
#include "render/look.hpp"

namespace voxmill::internal::live {
namespace {

constexpr auto record_flag = "record-every";
constexpr Index without_end = Index{1} << 50;

}  // namespace

StepRun::StepRun(Context& context, const Step& step, const Program& program, StepId index,
                 std::vector<int> uses)
    : used(std::move(uses)),
      context_(context),
      asked_(step),
      in_force_(step),
      current_(std::make_unique<Lockstep>(context, program, index)) {
  status.id = step.id;
}

RecipeStep StepRun::as_run(const Step& step) {
  RecipeStep run = step;
  if (const OperationType& type = operation_named(step.operation); type.carries_on) {
    run.arguments[type.step_count()->name] = std::to_string(without_end);
    run.arguments.erase(record_flag);
  }
  return run;
}

StepRun::Course StepRun::course_of(const Step& step) const {
  if (!type().carries_on) return {};
  const auto number = [&](const Parameter& parameter) -> Index {
    const auto found = step.arguments.find(parameter.name);
    const Argument given = found == step.arguments.end() ? parameter.default_text : found->second;
    return given.text.empty() ? 0 : Given{parameter, given, {}}.integer(given.text);
  };
  return {number(*type().step_count()), number(*type().parameter(record_flag))};
}

void StepRun::note(Message::Level level, std::string_view text) {
  if (std::ranges::find(status.notes, text, &Message::text) == status.notes.end())
    status.notes.push_back({level, std::string(text)});
}

void StepRun::report(const std::exception& error) {
  status.error = error.what();
  status.compiling = false;
  const auto* ours = dynamic_cast<const Error*>(&error);
  status.parameter = ours != nullptr ? ours->parameter : "";
  const auto* placed = dynamic_cast<const expression::Mistake*>(&error);
  status.place = placed != nullptr ? std::optional(placed->place) : std::nullopt;
  if (dynamic_cast<const OutOfMemory*>(&error) != nullptr)
    status.error += type().reads_input(asked_.arguments) ? ". Draw a box to preview on it"
                                                         : ". Use a smaller size";
}

bool StepRun::finished() const {
  if (!has_result()) return false;
  if (!type().carries_on) return current_->finished();
  return !asked_.endless && status.iterations >= course_.count;
}

bool StepRun::at_rest() const {
  const bool is_held = stage_ == Stage::running && hold && status.iterations >= *hold;
  return !failed_ && !edit_waits_ && (finished() || is_held);
}

void StepRun::restart() {
  if (edited_) current_ = std::move(edited_);
  in_force_ = asked_;
  stage_ = Stage::new_or_outdated;
  failed_ = edit_waits_ = yields = false;
  steps_in_turn = 0;
  resident.reset();
  recording_ = {};
  status = {.id = asked_.id,
            .iteration_limit = status.iteration_limit,
            .notes = current_->is_prepared() ? notes_of_preparing_ : std::vector<Message>(),
            .kernel = status.kernel,
            .fields = status.fields};
}

void StepRun::release() {
  restart();
  current_->release();
  status.notes.clear();
  moved = true;
}

void StepRun::advance(const Lockstep::Supply& supply) {
  double seconds = 0;
  try {
    const Timed timed(seconds);
    if (stage_ != Stage::running) {
      start(supply);
    } else {
      if (edit_waits_) take_up_edit(supply);
      const bool may_step = !finished() && (!hold || status.iterations < *hold);
      if (may_step && stage_ == Stage::running) iterate();
    }
    if (status.compiling && (stage_ != Stage::running || hold || finished()))
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
  } catch (const Cancelled&) {
    release();
  } catch (const std::exception& error) {
    release();
    report(error);
    failed_ = true;
    status.kernel.reset();
  }
  status.seconds += seconds;
}

bool StepRun::has_compiled(const Lockstep& executors) {
  status.compiling = !std::ranges::all_of(executors.runners(), &ResumableRunner::ready);
  return !status.compiling;
}

void StepRun::start(const Lockstep::Supply& supply) {
  if (std::exchange(stage_, Stage::compiling) == Stage::new_or_outdated) {
    if (mistake) throw UsageError(*mistake);
    course_ = course_of(asked_);
    const bool is_new = !current_->is_prepared();
    const Geometry before = current_->geometry();
    current_->start(supply, *this);
    if (is_new || current_->geometry() != before || used.size() > 1) inspected_ = false;
    if (is_new) notes_of_preparing_ = status.notes;
    status.iteration_limit = type().carries_on ? course_.count : current_->step_limit();
  }
  if (!has_compiled(*current_)) return;
  starts_with_state_ =
      std::ranges::any_of(current_->runners(), &ResumableRunner::starts_with_state);
  list_fields();
  stage_ = Stage::running;
  changed = true;
}

void StepRun::list_fields() {
  status.fields.clear();
  const Geometry& geometry = current_->geometry();
  const std::vector<std::string> shown = shown_channel_names(geometry);
  for (const auto& [item, name, channel, field] : current_->state()) {
    if (name.ends_with(".y") || name.ends_with(".z")) continue;
    const bool is_vector = name.ends_with(".x");
    std::string title = is_vector ? name.substr(0, name.size() - 2) : shown.at(channel);
    if (is_vector && item > 0) title += fmt::format(" {}", item);
    status.fields.push_back({title, static_cast<std::size_t>(channel), is_vector});
  }
}

bool StepRun::carry_on_as(const Step& step, const Program& program, StepId index) {
  if (!type().carries_on || failed_ || step.operation != asked_.operation) return false;
  const auto arguments = [](const Step& one) { return as_run(one).arguments; };
  is_filter_ =
      (is_filter_ || finished()) && !step.endless && !starts_with_state_ && !status.steered;
  const bool is_same = arguments(step) == arguments(in_force_);
  const bool has_news = arguments(step) != arguments(asked_);
  asked_ = step;
  if (has_news) edited_ = is_same ? nullptr : std::make_unique<Lockstep>(context_, program, index);
  const bool has_history = has_state() && (status.iterations > 0 || status.steered);
  if (!has_history || (is_filter_ && !is_same)) {
    restart();
    moved = true;
    return true;
  }
  status.error.clear();
  status.place.reset();
  status.compiling = false;
  edit_waits_ = edited_ != nullptr;
  try {
    course_ = course_of(step);
  } catch (const Error& error) {
    report(error);
    return true;
  }
  status.iteration_limit = course_.count;
  if (!edited_) in_force_ = step;
  const bool overshoots = status.iterations > course_.count;
  if (is_filter_ && overshoots) restart();
  is_filter_ = is_filter_ && overshoots;
  return true;
}

// The executors in force run on until those of the edit are ready, or if those fail.
void StepRun::take_up_edit(const Lockstep::Supply& supply) {
  const std::vector<Message> notes = status.notes;
  try {
    if (!edited_->is_prepared()) {
      status.notes.clear();
      edited_->start(supply, *this);
    }
    if (has_compiled(*edited_)) switch_to_edit();
  } catch (const Error& error) {
    edited_->release();
    edit_waits_ = false;
    status.notes = notes;
    report(error);
  }
}

void StepRun::switch_to_edit() {
  const auto new_state = edited_->state();
  notes_of_preparing_ = status.notes;
  moved = true;
  if (edited_->geometry().shape.extent() != current_->geometry().shape.extent()) {
    restart();
    return;
  }
  for (const Lockstep::StateChannel& old : current_->state()) {
    for (const Lockstep::StateChannel& fresh : new_state) {
      if (fresh.item == old.item && fresh.name == old.name)
        context_.device.copy(old.field, fresh.field);
    }
  }
  // A channel that only passed through before has no state to go on from.
  const std::vector<ResumableRunner*> runners = edited_->runners();
  const auto old_state = current_->state();
  const std::size_t each = new_state.size() / std::max<std::size_t>(runners.size(), 1);
  for (std::size_t i = 0; i < runners.size(); ++i) {
    if (std::ranges::count(old_state, new_state[i * each].item, &Lockstep::StateChannel::item) > 0)
      runners[i]->skip_to(status.iterations);
  }
  context_.device.synchronize();
  resident.reset();
  current_ = std::move(edited_);
  in_force_ = asked_;
  edit_waits_ = false;
  status.steered = true;
  list_fields();
}

void StepRun::iterate() {
  current_->advance(*this);
  for (const ResumableRunner* runner : current_->runners()) {
    if (runner->failure().empty()) continue;
    report(Error("{}. It is paused on the state before", runner->failure()));
    hold = status.iterations;
    return;
  }
  recording_.drop_after(status.iterations);
  ++status.iterations;
  ++steps_in_turn;
  changed = true;
  if (course_.record_every > 0 && status.iterations % course_.record_every == 0) record(true);
  if (!status.recorded.empty() && status.recorded.back() >= status.iterations)
    status.recorded = recording_.iterations();
  if (type().on_host || current_->finished()) status.results = current_->results(*this);
  // Measuring a change is costly, so that is done ever more rarely.
  const std::vector<double>& plotted = status.curves.iterations;
  if (type().plots != Plot::change || at_rest() || plotted.empty() ||
      static_cast<double>(status.iterations) >= 1.5 * plotted.back())
    plot();
  if (at_rest() && !current_->finished()) current_->check_iterate(*this);
}

void StepRun::record(bool regular) {
  const Bytes memory(context_.settings.host_memory().count() / 4);
  if (recording_.add(context_.device, *current_, status.iterations, regular, memory))
    warning("memory is short, so the oldest recorded states are dropped. Record fewer");
  status.recorded = recording_.iterations();
}

void StepRun::control(Control control) {
  if (control == Control::reset || control == Control::replay || failed_) {
    restart();
    moved = true;
  }
  is_filter_ = false;
  if (finished()) return;
  if (control != Control::pause && !edited_) status.error.clear();
  if (control == Control::run || control == Control::replay) {
    hold.reset();
  } else {
    hold = status.iterations + (control == Control::single_step ? 1 : 0);
  }
}

void StepRun::paint(const Stroke& stroke) {
  if (!has_state()) return;
  const Geometry& geometry = current_->geometry();
  const Affine map = frame_to_voxels(stroke.frame, geometry);
  const Vec3 from = map.point(stroke.from);
  const Vec3 to = map.point(stroke.to);
  if (stroke.field.is_vector && from == to) return;
  const double reach = stroke.radius + 1;
  const Extent extent = geometry.shape.extent();
  const Index low = std::max<Index>(std::llround(std::min(from.z, to.z) - reach), 0);
  const Index high = std::min<Index>(std::llround(std::max(from.z, to.z) + reach) + 1, extent.z);
  const auto in_slab = [&](Vec3 p) {
    return PerAxis<float>{static_cast<float>(p.z - static_cast<double>(low)),
                          static_cast<float>(p.y), static_cast<float>(p.x)};
  };
  for (const auto& [item, name, channel, field] : current_->state()) {
    const Index part = channel - static_cast<Index>(stroke.field.channel);
    if (low >= high || part < 0 || part > (stroke.field.is_vector ? 2 : 0)) continue;
    const double share =
        stroke.field.is_vector ? (to - from)[static_cast<int>(2 - part)] / length(to - from) : 1;
    const Field slab = field.crop({{low, 0, 0}, {high - low, extent.y, extent.x}});
    generate(context_.device, slab,
             BrushStroke{slab, in_slab(from), in_slab(to), static_cast<float>(stroke.radius),
                         static_cast<float>(share * stroke.value), stroke.field.is_vector});
    status.steered = changed = true;
  }
}

void StepRun::go_back_to(Index iteration) {
  if (!has_state() || status.recorded.empty()) return;
  if (status.iterations > status.recorded.back()) record(false);
  if (!recording_.restore(context_.device, *current_, iteration)) return;
  for (ResumableRunner* runner : current_->runners()) runner->skip_to(iteration);
  hold = status.iterations = iteration;
  changed = true;
}

void StepRun::plot() {
  if (!has_volume() || status.iterations == 0) return;
  if (const Row row = current_->plotted(); !row.empty() || type().plots == Plot::own)
    status.curves.add(status.iterations, row);
}

bool StepRun::inspect() {
  if (inspected_ || stage_ != Stage::running) return false;
  inspected_ = true;
  status.kernel = current_->report_on_kernel();
  return true;
}

}  // namespace voxmill::internal::live
