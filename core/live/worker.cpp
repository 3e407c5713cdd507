#include "live/worker.hpp"

#include <algorithm>

#include "batch/flags/read_flags.hpp"

namespace voxmill::internal::live {
namespace {

// Iterates are shown no more often than this, which leaves the device to the computation.
constexpr std::chrono::milliseconds scene_interval(33);
// A request gets this long to reach the screen before a newer one may displace it. Without that,
// dragging a slider would show nothing until it stopped.
constexpr std::chrono::milliseconds grace(150);
constexpr std::chrono::milliseconds paced_interval(66);
constexpr std::chrono::microseconds frame_interval(16667);
// Steps that follow another are shown unfinished only if they take this long.
constexpr std::chrono::seconds following_interval(1);
constexpr std::chrono::milliseconds file_check_interval(500);

bool same_input(const Request& a, const Request& b) {
  return a.time_point == b.time_point && a.preview == b.preview && a.placing == b.placing;
}

// A result that was turned keeps its place in the world, where the input would look just the same.
// So the input is laid along the result's axes, middle on middle. A patient's sides stay true.
std::shared_ptr<const Layer> unturned(std::shared_ptr<const Layer> input, const Geometry& result) {
  if (!input || frame_to_world(input->geometry).columns == frame_to_world(result).columns)
    return input;
  const auto copy = std::make_shared<Layer>(*input);
  Geometry& geometry = copy->geometry;
  const Affine to_result = frame_to_world(result).inverse().after(frame_to_world(geometry));
  PerAxis<WorldVector> directions;
  for (int axis = 0; axis < 3; ++axis) {
    const int nearest = is_anatomical(result) ? main_axis(to_result.columns[axis]) : axis;
    directions[axis] = result.direction(nearest);
    for (double& part : directions[axis])
      part *= is_anatomical(result) && to_result.columns[axis][nearest] < 0 ? -1 : 1;
  }
  geometry.directions = directions;
  const Vec3 origin = frame_to_world(result).point(middle_of(result)) -
                      frame_to_world(geometry).direction(middle_of(geometry));
  geometry.origin = {origin.x, origin.y, origin.z};
  return copy;
}

}  // namespace

const StepStatus* Snapshot::status_of(int step) const {
  const auto found = std::ranges::find(steps, step, &StepStatus::id);
  return found == steps.end() ? nullptr : &*found;
}

bool Snapshot::any_step_failed() const {
  return std::ranges::count(steps, StepStatus::State::failed, &StepStatus::state) > 0;
}

Worker::Worker(std::shared_ptr<Device> device, Painter& painter, int layer, WorkerOptions options,
               std::function<void()> changed)
    : shared_device_(std::move(device)),
      painter_(painter),
      layer_(layer),
      options_(options),
      changed_(std::move(changed)),
      stack_(device_, files_, *this),
      thread_([this] { run(); }) {}

Worker::~Worker() {
  stop();
  thread_.join();
}

void Worker::stop() {
  const std::scoped_lock lock(mutex_);
  if (!stopping_.exchange(true)) painter_.forget(layer_);
  wake_.notify_one();
}

void Worker::request(const Request& request) {
  const std::scoped_lock lock(mutex_);
  if (request == newest_) return;
  newest_ = request;
  has_request_ = true;
  ++commands_given_;
  wake_.notify_one();
}

void Worker::enqueue(std::string task, std::function<void()> run, bool saves) {
  const std::scoped_lock lock(mutex_);
  commands_.push_back({std::move(task), std::move(run), saves});
  ++commands_given_;
  wake_.notify_one();
}

void Worker::control(int step, Control control) {
  enqueue("", [=, this] {
    stack_.control(step, control);
    scene_stale_ = true;
  });
}

void Worker::run_to(int step, std::optional<Index> iteration) {
  enqueue("", [=, this] {
    const StepStatus* status = state_.status_of(step);
    if (status != nullptr && iteration && status->iterations > *iteration)
      stack_.control(step, Control::reset);
    stack_.hold(step, iteration);
    scene_stale_ = true;
  });
}

void Worker::paint(int step, const Stroke& stroke) {
  enqueue("", [=, this] {
    stack_.paint(step, stroke);
    scene_stale_ = true;
  });
}

void Worker::go_back_to(int step, Index iteration) {
  enqueue("", [=, this] {
    stack_.go_back_to(step, iteration);
    scene_stale_ = true;
  });
}

void Worker::pin(bool keep) {
  enqueue("", [=, this] {
    scene_.volumes[Shown::pinned] = keep ? scene_.volumes[Shown::result] : Pieces();
    is_pinned_ = scene_.volumes[Shown::pinned].main != nullptr;
    scene_stale_ = true;
  });
}

void Worker::sweep(const Sweep& sweep) {
  enqueue("The sweep", [=, this] {
    state_.sweep.clear();
    while (state_.sweep.size() < sweep.variants.size()) {
      publish();
      state_.sweep.push_back(picture_of(device_, stack_, sweep, state_.sweep.size()));
    }
  });
}

std::shared_ptr<const Snapshot> Worker::snapshot() const {
  const std::scoped_lock lock(mutex_);
  return snapshot_;
}

std::vector<News> Worker::take_news() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(news_, {});
}

bool Worker::settled(const Snapshot& snapshot) const {
  const std::scoped_lock lock(mutex_);
  return snapshot.idle && snapshot.commands_taken == commands_given_ && news_.empty();
}

void Worker::progress(std::string_view, double fraction) {
  if (state_.task.empty() && !state_.reading) return;
  state_.task_fraction = fraction;
  if (Clock::now() - state_.taken > scene_interval) publish();
}

void Worker::notice(std::string_view message) {
  report({Message{Message::Level::notice, std::string(message)}});
}

void Worker::warning(std::string_view message) {
  report({Message{Message::Level::warning, std::string(message)}});
}

bool Worker::within_grace() const { return !request_shown_ && Clock::now() - accepted_ < grace; }

bool Worker::waits_for_frame() const {
  if (!stack_.between_frames() || !(active_.paced || stack_.is_paced())) return false;
  return Clock::now() - frame_begun_ < (active_.paced ? paced_interval : frame_interval) ||
         !painter_.ready_for_scene();
}

bool Worker::cancelled() const {
  const std::scoped_lock lock(mutex_);
  if (stopping_ || in_task_) return stopping_ || task_cancelled_;
  if (is_refining_) return has_request_ || !commands_.empty();
  return has_request_ && newest_ && !within_grace() &&
         (!same_input(*newest_, active_) || stack_.superseded_by(newest_->steps));
}

void Worker::report(News news) {
  {
    const std::scoped_lock lock(mutex_);
    news_.push_back(std::move(news));
  }
  changed_();
}

void Worker::publish(bool wakes) {
  state_.steps = state_.coverage == Coverage::streamed && streamed_ ? streamed_->statuses()
                                                                    : stack_.statuses();
  state_.recipe = stack_.recipe();
  state_.steered = stack_.is_steered();
  state_.idle = state_.task.empty() && stack_.idle() && !scene_stale_ && !input_stale_ &&
                (!view_ || view_->idle());
  state_.taken = Clock::now();
  auto fresh = std::make_shared<const Snapshot>(state_);
  {
    const std::scoped_lock lock(mutex_);
    snapshot_.swap(fresh);
  }
  // A frame now would only be in the way of the one that the painter is about to ask for.
  if (wakes && painter_.gallery()->scene_of(layer_) == state_.scene) changed_();
}

void Worker::run() {
  while (take_commands()) {
    try {
      device_.attach_thread();
      if (input_stale_) update_input();
      if (has_reading()) read_on();
      compute();
    } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): the newer request is taken next
    } catch (const std::exception& error) {
      // Steps report their own failures, so this one is in loading or showing.
      report({Message{Message::Level::error, error.what()}});
      stack_.set_input({}, 0);
      stack_.release();
      // The next change tries again.
      input_.reset();
      view_.reset();
      input_stale_ = state_.reading = false;
      scene_.volumes[Shown::result] = {};
      show_scene();
      publish();
    }
  }
}

bool Worker::take_commands() {
  if (stack_.names_files() && Clock::now() - files_checked_ >= file_check_interval) {
    files_checked_ = Clock::now();
    if (stack_.reread_changed_files()) scene_stale_ = steps_changed_ = input_stale_ = true;
  }
  std::unique_lock lock(mutex_);
  const bool has_work = !stack_.idle() || scene_stale_ || input_stale_ || has_reading();
  const auto has_news = [&] { return stopping_ || has_request_ || !commands_.empty(); };
  if (!has_work &&
      !wake_.wait_for(lock, stack_.names_files() ? file_check_interval : std::chrono::hours(1),
                      has_news))
    return true;
  while (waits_for_frame() && !wake_.wait_for(lock, std::chrono::milliseconds(1), has_news)) {
  }
  if (stopping_) return false;
  if (commands_.empty() && (!has_request_ || (has_work && within_grace()))) return true;
  const std::optional<Request> request =
      std::exchange(has_request_, false) ? newest_ : std::nullopt;
  const auto commands = std::exchange(commands_, {});
  const Index given = commands_given_;
  lock.unlock();

  if (request) apply(*request);
  for (const Command& command : commands) carry_out(command);
  state_.commands_taken = given;
  // Most results come so soon that a frame which says that they are on their way would delay them.
  publish(!commands.empty() || stack_.idle());
  return true;
}

void Worker::carry_out(const Command& command) {
  const auto mark = [&](const std::string& task) {
    state_.task = task;
    state_.saving = command.saves && !task.empty();
    state_.task_fraction = 0;
    const std::scoped_lock lock(mutex_);
    in_task_ = !task.empty();
    task_cancelled_ = false;
  };
  mark(command.task);
  if (!command.task.empty()) publish();
  try {
    device_.attach_thread();
    command.run();
  } catch (const Cancelled&) {
    notice(command.task + " was cancelled");
  } catch (const std::exception& error) {
    report({Message{Message::Level::error, error.what()}});
  }
  mark("");
}

void Worker::apply(Request request) {
  if (request.reading != active_.reading) {
    files_.reading.clear();
    for (const auto& [path, flags] : request.reading)
      files_.reading[path] = configured<ReadFlags>(flags).options();
    files_.refresh(0);
    stack_.set_steps({});
  }
  const bool has_new_steps = stack_.set_steps(request.steps);
  const bool changed = has_new_steps || !same_input(request, active_) || !has_been_asked_;
  steps_changed_ |= has_new_steps;
  input_stale_ |= changed || request.gaze != active_.gaze;
  scene_stale_ |= changed || request.is_compared != active_.is_compared;
  has_been_asked_ = true;
  active_ = std::move(request);
  if (!changed) return;
  accepted_ = Clock::now();
  request_shown_ = false;
}

Bytes Worker::free_memory() const {
  return std::min(device_.free_memory(), options_.memory.value_or(device_.free_memory()));
}

void Worker::compute() {
  bool frame_is_done = false;
  if (!stack_.idle() && !waits_for_frame()) {
    if (stack_.between_frames()) frame_begun_ = Clock::now();
    stack_.advance();
    stack_.take_turns(Clock::now() - std::max(last_scene_, accepted_) >= scene_interval &&
                          painter_.ready_for_scene(),
                      active_.paced);
    frame_is_done = stack_.between_frames();
    scene_stale_ = true;
  }
  const auto now = Clock::now();
  // While a step is being prepared the last result stays on show, unless there is no scene at all.
  const bool is_overdue = now - std::max(last_scene_, accepted_) >= following_interval &&
                          painter_.ready_for_scene() && stack_.latest();
  if (scene_stale_ && (stack_.idle() || frame_is_done || is_overdue || !painter_has_input_)) {
    show_result();
  } else if (stack_.idle() && state_.idle) {
    if (stack_.inspect(active_.inspected)) publish();
    return;
  } else if (!stack_.idle() && (now - state_.taken < 3 * scene_interval ||
                                (stack_.following() && now - state_.taken < following_interval))) {
    return;
  }
  stack_.inspect(active_.inspected);
  publish();
}

void Worker::show_result() {
  stack_.plot();
  auto& volumes = scene_.volumes;
  if (state_.coverage != Coverage::streamed) volumes[Shown::result] = {};
  if (!is_pinned_) volumes[Shown::pinned] = {};
  if (const auto result = stack_.latest()) {
    Geometry geometry = active_.placing(result->geometry, *state_.document);
    volumes[Shown::result] = {layers_.make(geometry, result->channels)};
    geometry.shape.c = 1;
    geometry.vector_field = false;
    geometry.forget_channels();
    if (!is_pinned_ && !result->backdrop.empty())
      volumes[Shown::pinned] = {layers_.make(geometry, result->backdrop)};
  }
  show_points();
  show_scene();
}

// Those of a table that was opened, or that the last step gives.
void Worker::show_points() {
  if (!state_.document || state_.document->points) return;
  const std::vector<StepStatus> statuses = stack_.statuses();
  const auto results = statuses.empty() ? nullptr : statuses.back().results;
  if (std::exchange(shown_results_, results) == results) return;
  scene_.points.reset();
  const Table* table = results ? std::get_if<Table>(results->values.data()) : nullptr;
  if (table == nullptr || table->kind != Table::Kind::places) return;
  const auto points = points_in(*table, input_.value_or(Input()).time_point);
  for (Vec3& place : points->places) {
    if (const auto& like = active_.placing.like)
      place = frame_to_world(*like).point(place * like->voxel_size());
  }
  scene_.points = points;
}

void Worker::show_scene() {
  const auto geometry_of = [&](Shown source) {
    const auto& layer = scene_.volumes[source].main;
    return layer ? std::optional(layer->geometry) : std::nullopt;
  };
  state_.result = geometry_of(Shown::result);
  state_.pinned = geometry_of(Shown::pinned);
  state_.pinned_is_fixed = state_.pinned && !is_pinned_;
  if (state_.coverage == Coverage::streamed && streamed_ && streamed_->geometry())
    state_.result = active_.placing(streamed_->geometry().value_or(Geometry()), *state_.document);
  state_.is_interim = scene_.is_interim = !has_been_asked_ || stack_.is_interim();
  state_.scene = ++scene_.serial;
  Scene shown = scene_;
  if (active_.is_compared && state_.result && !state_.pinned && state_.input &&
      !state_.is_in_bricks)
    shown.volumes[Shown::input].main = unturned(shown.volumes[Shown::input].main, *state_.result);
  {
    const std::scoped_lock lock(mutex_);
    if (!stopping_) painter_.show(layer_, std::move(shown));
  }
  painter_has_input_ = scene_.volumes[Shown::input].main != nullptr;
  scene_stale_ = false;
  request_shown_ = true;
  last_scene_ = Clock::now();
}

}  // namespace voxmill::internal::live
