#include "live/session/session.hpp"

#include <algorithm>

#include "live/session/comparison.hpp"
#include "live/session/marks.hpp"

namespace voxmill::internal::live {
namespace {

std::unique_ptr<Device> open_for_painting(const DeviceChoice& choice) {
  Monitor silent;
  return open_device(choice, silent, {.allocator = Allocator::pool});
}

Sight sight_of(const View& slice) {
  const double depth = slice.projection == Projection::slice ? 0 : slice.thickness / 2;
  const Bounds picture{
      {-depth, 0, 0}, {depth, static_cast<double>(slice.height), static_cast<double>(slice.width)}};
  const Basis& basis = slice.basis;
  return {picture.under({{basis.forward, basis.down * slice.pixel, basis.right * slice.pixel},
                         slice.position_at(0, 0)}),
          slice.pixel};
}

}  // namespace

Session::Session(SessionOptions options, std::function<void()> changed)
    : options_(options),
      changed_(std::move(changed)),
      painting_device_(open_for_painting(options.device)),
      painter_(*painting_device_, changed_) {}

Session::~Session() {
  for (const auto& [id, run] : runs_) run.worker->stop();
}

const Snapshot& Session::snapshot(int layer) const {
  static const Snapshot none;
  const auto found = runs_.find(layer);
  return found == runs_.end() ? none : *found->second.snapshot;
}

std::vector<std::pair<Worker*, const Snapshot*>> Session::tasks() const {
  std::vector<std::pair<Worker*, const Snapshot*>> all;
  for (const auto& [id, run] : runs_) {
    if (!run.snapshot->task.empty()) all.emplace_back(run.worker.get(), run.snapshot.get());
  }
  return all;
}

std::vector<FileHeader> Session::other_files() const {
  std::vector<FileHeader> all;
  for (const auto& [id, run] : runs_) {
    if (id != presentation.active_layer && run.snapshot->document)
      all.push_back(run.snapshot->document->header);
  }
  return all;
}

Index Session::time_points() const {
  Index most = 1;
  for (const WorkLayer& one : history.work.layers)
    most = std::max(most, snapshot(one.id).input.value_or(Geometry()).shape.t);
  return most;
}

const Mark* Session::previewed_mark() const {
  const Mark* box = nullptr;
  for (const Mark& mark : history.work.marks) {
    if (mark.kind == Mark::Kind::box && (box == nullptr || box->id != presentation.selected_mark))
      box = &mark;
  }
  return box;
}

void Session::save(const std::filesystem::path& path) {
  const auto spared = std::make_shared<Spared>();
  for (const FileHeader& header : other_files()) spared->add_input(header, {});
  spared->add_input(document().header, {});
  write_work(path, as_saved(), {.overwrite = true, .spared = spared});
  history.mark_as_saved();
  file_ = path;
  is_recovered_ = false;
}

std::string Session::unsaved() const {
  const bool is_in_file = !file_.empty() && !history.is_edited();
  for (const WorkLayer& one : history.work.layers) {
    const Snapshot& own = snapshot(one.id);
    if (own.saving) return own.task + " is not finished.";
    if (own.recipe.empty() || own.recipe == runs_.at(one.id).saved) continue;
    if (own.steered)
      return fmt::format("The run of {} was steered, and only its result keeps that.", one.name);
    if (!is_in_file)
      return fmt::format("The steps of {} have changed since they or their result were saved.",
                         one.name);
  }
  if (!is_in_file && history.work.marks != saved_marks_ && !history.work.marks.empty())
    return "The measurements are not saved.";
  if (is_recovered_) return "The recovered work is not saved.";
  const bool is_whole = !file_.empty() || history.work.layers.size() > 1;
  return is_whole && history.is_edited()
             ? "The layers have changed since the work was opened or saved."
             : "";
}

void Session::take_news() {
  for (WorkLayer& one : history.work.layers) take_news_of(one);
  for (Opening& opening : openings_) {
    for (WorkLayer& one : opening.saved.work.layers) take_news_of(one);
  }
  const auto is_opening = [&](const WorkLayer& one) { return runs_.at(one.id).is_opening; };
  while (!openings_.empty() &&
         std::ranges::none_of(openings_.front().saved.work.layers, is_opening)) {
    adopt(std::move(openings_.front()));
    openings_.pop_front();
  }
  gallery_ = painter_.gallery();
  choose_layers();
  if (!has_volume()) return;
  history.amend([&] { update_styles(); });
  follow_frame();

  // An alignment is first seen over its fixed volume.
  const Snapshot& active = snapshot();
  bool& has_shown_fixed = runs_.at(presentation.active_layer).has_shown_fixed;
  Compare& compare = presentation.appearance.compare;
  if (active.pinned_is_fixed && !std::exchange(has_shown_fixed, true) && !saved_camera_)
    compare = Compare::two_colours;
  if (active.idle && !active.pinned_is_fixed && !active.any_step_failed() &&
      std::exchange(has_shown_fixed, false) && compare == Compare::two_colours)
    compare = Compare::after;
  if (std::ranges::none_of(history.work.layers, [&](const WorkLayer& one) {
        return is_volume(one.id) && snapshot(one.id).is_interim;
      }))
    saved_camera_.reset();
}

void Session::choose_layers() {
  const auto is_there = [&](int id) {
    return history.work.find_layer(id) != nullptr && is_volume(id);
  };
  if (!is_there(presentation.active_layer)) {
    const auto first = std::ranges::find_if(history.work.layers, is_there, &WorkLayer::id);
    presentation.active_layer = first == history.work.layers.end() ? 0 : first->id;
  }
  if (!is_there(presentation.compared_layer) ||
      presentation.compared_layer == presentation.active_layer)
    presentation.compared_layer = 0;
  presentation.time_point = std::min(presentation.time_point, time_points() - 1);
}

Geometry Session::grid_of(const WorkLayer& layer) const {
  const Snapshot& own = snapshot(layer.id);
  const bool is_before =
      layer.id == presentation.active_layer && Comparison(*this).first.shown == Shown::input;
  return own.result && own.coverage != Coverage::box && !is_before ? *own.result
                                                                   : own.input.value_or(Geometry());
}

// The slices follow the grid of the lowest volume, as it is shown.
void Session::follow_frame() {
  Camera& camera = presentation.camera;
  const WorkLayer& lowest = *std::ranges::find_if(
      history.work.layers, [&](const WorkLayer& one) { return is_volume(one.id); });
  const Snapshot& own = snapshot(lowest.id);
  const Geometry grid = grid_of(lowest);
  const bool is_new = std::exchange(framed_, own.document) != own.document;
  const bool is_blank = own.document->is_blank();
  if (is_blank && !own.result && !is_new) return;
  if (is_new || (is_blank && grid.shape.extent() != camera.frame.shape.extent()))
    camera = Camera(grid);
  if (is_new && !saved_camera_) {
    presentation.appearance.linear = camera.patient;
    presentation.maximised = grid.shape.z == 1 && !is_blank ? std::optional(0) : std::nullopt;
  }
  camera.move_to(grid);
  Bounds reach = bounds_of(grid);
  for (const WorkLayer& one : history.work.layers) {
    if (&one == &lowest || !one.visible || !is_volume(one.id)) continue;
    for (const Vec3& corner : bounds_in(grid, grid_of(one)).corners()) reach.include(corner);
  }
  camera.set_reach(reach);
  if (saved_camera_) {
    std::tie(saved_camera_->frame, saved_camera_->reach) = std::tie(camera.frame, camera.reach);
    camera = *saved_camera_;
  }
  for (const auto& [slot, painting] : gallery_->paintings) {
    if (painting->object && camera.seeks_object && has_drafts(*gallery_))
      camera.frame_object(*painting->object);
  }
}

Gaze Session::gaze(const Order& order) const {
  const Camera& camera = presentation.camera;
  Gaze gaze{camera.frame, camera.crosshair, {}};
  for (int pane = 0; pane < pane_3d; ++pane) {
    if (presentation.shows(pane)) gaze.sights[pane] = sight_of(presentation.view_of(pane, false));
  }
  const Clipping& clipping = presentation.appearance.clipping;
  if (presentation.shows(pane_3d) && clipping.high - clipping.low != Vec3::all(1))
    gaze.sights[pane_3d] = {bounds_of(camera.frame).part(clipping.low, clipping.high)};
  const auto box = order.boxes.find(presentation.selected_mark);
  if (const auto ends = box != order.boxes.end() ? box->second : order.line) {
    Bounds& bounds = gaze.sights[sight_of_mark].bounds;
    for (const Vec3& end : {ends->from, ends->to}) bounds.include(end);
  }
  return gaze;
}

Request Session::request_for(const WorkLayer& layer, const Gaze& gaze) {
  LayerRun& run = runs_.at(layer.id);
  const Snapshot& own = *run.snapshot;
  const bool is_active = layer.id == presentation.active_layer;
  const Mark* box = is_active && presentation.preview ? previewed_mark() : nullptr;
  if (box == nullptr || !holds_preview)
    run.preview = box != nullptr && own.input ? box_of(*box, gaze.frame, *own.input) : std::nullopt;
  OwnSteps steps = own_steps(history.work, layer);
  Request request{.steps = std::move(steps.steps),
                  .time_point = presentation.time_point,
                  .preview = run.preview,
                  .placing = {layer.as_vectors, {}},
                  .is_compared = is_active && presentation.compared_layer == 0 &&
                                 presentation.appearance.compare > Compare::before,
                  .paced = paced,
                  .inspected = is_active ? selected_step : 0,
                  .reading = std::move(steps.reading)};
  if (own.document->lazy) request.gaze = gaze;
  for (const WorkLayer& other : history.work.layers) {
    const auto& under = snapshot(other.id).input;
    if (under && !request.placing.like && other.id != layer.id &&
        is_bare_twin(own.document->geometry(), *under) &&
        !is_bare_twin(snapshot(other.id).document->geometry(), *under))
      request.placing.like = under;
  }
  return request;
}

void Session::send(Order order, bool measures_boxes) {
  choose_layers();
  retire_unused();
  const Geometry& frame = presentation.camera.frame;
  order.frame = frame;
  for (const Mark& mark : history.work.marks) {
    if (mark.kind == Mark::Kind::box && measures_boxes) order.boxes[mark.id] = ends_of(mark, frame);
    if (mark.kind == Mark::Kind::line && mark.id == presentation.selected_mark)
      order.line = ends_of(mark, frame);
  }
  presentation.preview &= previewed_mark() != nullptr;
  const Gaze looked_at = gaze(order);
  for (const WorkLayer& one : history.work.layers) {
    if (run_of(one).asked != std::pair(one.path, one.reading)) ask_to_open(one, false);
    if (snapshot(one.id).document) runs_.at(one.id).worker->request(request_for(one, looked_at));
  }
  if (has_volume()) order.difference = Comparison(*this).subtracted;
  order_serial_ = painter_.order(order);
}

bool Session::has_scenes() const {
  const auto is_settled = [&](const auto& entry) {
    const LayerRun& run = entry.second;
    return !run.is_opening && run.worker->settled(*run.snapshot) &&
           gallery_->scene_of(entry.first) == run.snapshot->scene;
  };
  return openings_.empty() && std::ranges::all_of(runs_, is_settled);
}

bool Session::settled() const {
  return has_scenes() && has_drafts(*gallery_) && (gallery_->complete || order_serial_ == 0);
}

void Session::settle(Monitor& monitor) {
  // News can lead to another request, so it has to be settled twice.
  for (int calm = 0; calm < 2; calm = settled() ? calm + 1 : 0) {
    monitor.throw_if_cancelled();
    if (calm == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    take_news();
    for (const auto& [level, text] : take_messages()) {
      if (level == Message::Level::error) throw Error("{}", text);
      level == Message::Level::notice ? monitor.notice(text) : monitor.warning(text);
    }
    send({}, false);
  }
  if (!gallery_->error.empty()) throw Error("{}", gallery_->error);
  throw_if_failed();
}

void Session::throw_if_failed() const {
  for (const WorkLayer& one : history.work.layers) {
    for (const StepStatus& status : snapshot(one.id).steps) {
      if (!status.error.empty())
        throw Error("{}{}", history.work.layers.size() > 1 ? one.name + ": " : "", status.error);
    }
  }
}

}  // namespace voxmill::internal::live
