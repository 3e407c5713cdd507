#include "live/worker.hpp"

#include <algorithm>

#include "backend/field_tools.hpp"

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

bool same_input(const Request& a, const Request& b) {
  return a.time_point == b.time_point && a.preview == b.preview && a.as_vectors == b.as_vectors;
}

}  // namespace

bool operator==(const Request& a, const Request& b) {
  return same_input(a, b) && a.steps == b.steps && a.difference == b.difference &&
         a.paced == b.paced && a.inspected == b.inspected;
}

Worker::Worker(Device& device, Painter& painter, WorkerOptions options,
               std::function<void()> changed)
    : device_(device),
      painter_(painter),
      options_(options),
      changed_(std::move(changed)),
      stack_(device, files_, *this),
      thread_([this] { run(); }) {}

Worker::~Worker() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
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
    pinned_ = {};
    scene_.layers[Shown::pinned] = nullptr;
    scene_stale_ = true;
    const auto shown = scene_.layers[Shown::result];
    if (!keep || !shown) return;
    // The steps may have gone on since it was shown.
    Uploaded copy{shown->geometry};
    const Extent extent = copy.geometry.shape.extent();
    for (Index c = 0; c < copy.geometry.shape.c; ++c) {
      probe(device_, shown->channels[c], {}, {Vec3::along(0), Vec3::along(1), Vec3::along(2)},
            false, copy.buffers.emplace_back(device_.allocate(extent)));
    }
    pinned_ = std::move(copy);
    scene_.layers[Shown::pinned] = shown;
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

std::vector<Outcome> Worker::take_outcomes() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(outcomes_, {});
}

bool Worker::settled(const Snapshot& snapshot) const {
  const std::scoped_lock lock(mutex_);
  return snapshot.idle && snapshot.commands_taken == commands_given_ && outcomes_.empty();
}

void Worker::progress(std::string_view, double fraction) {
  if (state_.task.empty()) return;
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
  return has_request_ && !within_grace() &&
         (!same_input(newest_, active_) || stack_.superseded_by(newest_.steps));
}

void Worker::report(Outcome outcome) {
  {
    const std::scoped_lock lock(mutex_);
    outcomes_.push_back(std::move(outcome));
  }
  changed_();
}

void Worker::publish(bool wakes) {
  state_.steps = stack_.statuses();
  state_.recipe = stack_.recipe();
  state_.steered = stack_.is_steered();
  state_.idle = state_.task.empty() && stack_.idle() && !scene_stale_ && !input_stale_;
  state_.taken = Clock::now();
  auto fresh = std::make_shared<const Snapshot>(state_);
  {
    const std::scoped_lock lock(mutex_);
    snapshot_.swap(fresh);
  }
  // A frame now would only be in the way of the one that the painter is about to ask for.
  if (wakes && painter_.gallery()->scene == state_.scene) changed_();
}

void Worker::run() {
  while (take_commands()) {
    try {
      device_.attach_thread();
      if (std::exchange(input_stale_, false)) load_input();
      compute();
    } catch (const std::exception& error) {
      // Steps report their own failures, so this one is in loading or showing.
      report({Message{Message::Level::error, error.what()}});
      stack_.set_input({}, 0);
      stack_.release();
      input_lost_ = true;
      scene_.layers[Shown::result] = scene_.layers[Shown::difference] = nullptr;
      show_scene();
      publish();
    }
  }
}

bool Worker::take_commands() {
  std::unique_lock lock(mutex_);
  const bool has_work = !stack_.idle() || scene_stale_;
  const auto has_news = [&] { return stopping_ || has_request_ || !commands_.empty(); };
  if (!has_work) wake_.wait(lock, has_news);
  while (waits_for_frame() && !wake_.wait_for(lock, std::chrono::milliseconds(1), has_news)) {
  }
  if (stopping_) return false;
  if (commands_.empty() && (!has_request_ || (has_work && within_grace()))) return true;
  const Request request = newest_;
  has_request_ = false;
  const auto commands = std::exchange(commands_, {});
  const Index given = commands_given_;
  lock.unlock();

  apply(request);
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
  input_stale_ |= !same_input(request, active_);
  if (request.as_vectors != active_.as_vectors) shown_time_point_.reset();
  const bool changed = stack_.set_steps(request.steps) || input_stale_;
  scene_stale_ |= changed || request.difference != active_.difference;
  active_ = std::move(request);
  if (!changed) return;
  input_stale_ |= std::exchange(input_lost_, false);
  accepted_ = Clock::now();
  request_shown_ = false;
}

Bytes Worker::free_memory() const {
  return std::min(device_.free_memory(), options_.memory.value_or(device_.free_memory()));
}

void Worker::load_input() {
  if (!state_.document) return;
  const Document& document = *state_.document;
  const Volume& volume = document.volume;
  const Index time_point = std::clamp<Index>(active_.time_point, 0, volume.shape().t - 1);
  const auto box = active_.preview ? clipped_to(*active_.preview, volume.extent()) : std::nullopt;
  const auto cleaned = [this](Uploaded input) {
    for (const Buffer& buffer : input.buffers) {
      if (options_.replace_nan) replace_not_finite(device_, buffer, *options_.replace_nan);
    }
    return input;
  };
  const auto bring = [this, &volume, box, cleaned](Index t) {
    return cleaned(upload_box(device_, volume, t, box.value_or(Box{{}, volume.extent()})));
  };
  stack_.set_input({}, time_point);
  scene_stale_ = true;
  state_.previewed = box.has_value();

  const bool whole = !box && !document.reduced();
  if (whole || shown_time_point_ != time_point) {
    Uploaded input = cleaned(upload_reduced(device_, volume, time_point, document.reduction));
    if (shown_time_point_ != time_point)
      scene_.layers[Shown::input] =
          layers_.make(as_vectors(input.geometry, active_.as_vectors), input.channels());
    shown_time_point_ = time_point;
    if (whole) stack_.set_input(std::move(input), time_point, bring);
  }
  if (box) stack_.set_input(bring(time_point), time_point, bring);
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
  } else if (!stack_.idle() && (now - state_.taken < 3 * scene_interval ||
                                (stack_.following() && now - state_.taken < following_interval))) {
    return;
  }
  stack_.inspect(active_.inspected);
  publish();
}

void Worker::show_result() {
  stack_.plot();
  auto& layers = scene_.layers;
  layers[Shown::result] = layers[Shown::difference] = nullptr;
  if (pinned_.buffers.empty()) layers[Shown::pinned] = nullptr;
  if (const auto result = stack_.latest()) {
    layers[Shown::result] =
        layers_.make(as_vectors(result->geometry, active_.as_vectors), result->channels);
    Geometry fixed = result->geometry;
    fixed.shape.c = 1;
    fixed.forget_channels();
    const Stack::Output before = [&] {
      if (!pinned_.buffers.empty()) return Stack::Output{pinned_.geometry, pinned_.channels()};
      if (result->backdrop.empty()) return stack_.input();
      layers[Shown::pinned] = layers_.make(fixed, result->backdrop);
      return Stack::Output{fixed, result->backdrop};
    }();
    if (active_.difference && result->geometry.shape == before.geometry.shape) {
      layers[Shown::difference] =
          layers_.make_difference(result->geometry, result->channels, before.channels);
    }
  }
  show_scene();
}

void Worker::show_scene() {
  const auto& result = scene_.layers[Shown::result];
  state_.result = result ? std::optional(result->geometry) : std::nullopt;
  const auto& pinned = scene_.layers[Shown::pinned];
  state_.pinned = pinned ? std::optional(pinned->geometry) : std::nullopt;
  state_.pinned_is_fixed = pinned && pinned_.buffers.empty();
  state_.scene = ++scene_.serial;
  painter_.show(scene_);
  painter_has_input_ = scene_.layers[Shown::input] != nullptr;
  scene_stale_ = false;
  request_shown_ = true;
  last_scene_ = Clock::now();
}

}  // namespace voxmill::internal::live
