#include "backend/field_tools.hpp"
#include "io/names.hpp"
#include "live/worker.hpp"

// What the worker keeps on the device of its document.

namespace voxmill::internal::live {

bool Worker::fits_device(const Geometry& geometry) const {
  return reduction_to_fit(geometry, free_memory(), device_.largest_texture()) == Point{1, 1, 1};
}

Worker::Input Worker::wanted_input() const {
  const Document& document = *state_.document;
  const Geometry& geometry = document.geometry();
  const Extent extent = geometry.shape.extent();
  Input wanted{.time_point = std::clamp<Index>(active_.time_point, 0, geometry.shape.t - 1),
               .placing = active_.placing,
               .box = active_.preview ? clipped_to(*active_.preview, extent) : std::nullopt};
  if (!document.lazy) return wanted;
  const Bytes size = document.size_of_time_point();
  const bool fits = (input_ && !input_->is_in_bricks) ||
                    (fits_device(geometry) && size * 4 <= available_host_memory());
  const Bytes quick = mebibytes(is_url(document.path) ? 16 : 512) *
                      (is_gpu(device_) && geometry.shape.t == 1 ? 8 : 1);
  wanted.is_in_bricks = !fits || (size > quick && (streamed_ || wanted.box));
  if (!wanted.is_in_bricks || wanted.box || streamed_) return wanted;
  // The steps run on a box that follows the focus.
  const Vec3 focus = frame_to_voxels(active_.gaze.frame, active_.placing(geometry, document))
                         .point(active_.gaze.focus);
  const Point voxel = box_about(focus, 1, {{}, extent}, geometry.voxel_size()).corner;
  const Index voxels = std::min(Index{1} << (is_gpu(device_) ? 25 : 21),
                                free_memory() / Bytes(160) / geometry.shape.c + 1);
  const bool stays =
      input_ && input_->box && input_->box->extent.count() <= 4 * voxels &&
      overlap(Region::of(0, 0, *input_->box), Region::of(0, 0, {voxel, {1, 1, 1}})).count() > 0;
  wanted.box = stays ? input_->box : box_about(focus, voxels, {{}, extent}, geometry.voxel_size());
  return wanted;
}

void Worker::update_input() {
  if (!state_.document || !has_been_asked_) {
    input_stale_ = false;
    return;
  }
  const Document& document = *state_.document;
  if (document.points) {
    scene_.points = points_in(*document.points, active_.time_point);
    input_stale_ = false;
    return;
  }
  if (document.lazy && std::exchange(steps_changed_, false)) {
    streamed_ = StreamedSteps::of(active_.steps, device_, files_, document, settings_);
    if (view_) view_->forget_results();
  }
  const Input wanted = wanted_input();
  const bool is_streamed = wanted.is_in_bricks && !wanted.box;
  if (view_ && (!input_ || wanted.placing != input_->placing)) view_.reset();
  if (document.lazy && !view_)
    view_.emplace(device_, layers_, document, wanted.placing, free_memory());
  if (view_)
    view_->want(
        {wanted.time_point, active_.gaze, is_streamed && streamed_ ? &*streamed_ : nullptr});
  state_.input = wanted.placing(document.geometry(), document);
  state_.is_in_bricks = wanted.is_in_bricks;
  state_.coverage = is_streamed ? Coverage::streamed : Coverage::whole;
  if (wanted.box) state_.coverage = Coverage::box;
  if (wanted != input_) load_input(wanted);
  ahead_.clear();
  if (view_ && document.geometry().shape.t > 1)
    ahead_ = wanted.is_in_bricks
                 ? view_->patches()
                 : std::vector{Patch{.box = {{}, document.geometry().shape.extent()}}};
  if (!wanted.is_in_bricks) view_.reset();
  // The last result stays on show until there is one of the new steps.
  const bool awaits_result =
      is_streamed && streamed_ && streamed_->geometry() && view_ && !view_->idle();
  if (view_ && !awaits_result) {
    const auto before = scene_.volumes;
    view_->show_in(scene_);
    if (scene_.volumes != before) show_scene();
  }
  input_stale_ = false;
}

void Worker::load_input(const Input& wanted) {
  const Document& document = *state_.document;
  const Box whole{{}, document.geometry().shape.extent()};
  const auto bring = [this, &document](Index time_point, const Box& box) {
    Uploaded input = document.upload(device_, time_point, box, *this);
    for (const Buffer& buffer : input.buffers) {
      if (options_.replace_nan) replace_not_finite(device_, buffer, *options_.replace_nan);
    }
    return input;
  };
  const auto layer_of = [&](const Uploaded& fields) {
    return layers_.make(wanted.placing(fields.geometry, document), fields.channels());
  };
  const std::optional<Input> before = std::exchange(input_, std::nullopt);
  stack_.set_input({}, wanted.time_point);
  Pieces& shown = scene_.volumes[Shown::input];
  shown.details.erase(sight_of_preview);
  if (view_ && !view_->idle() && !shown.main) read_on();

  Uploaded input;
  const bool is_shown = before && !before->is_in_bricks &&
                        before->time_point == wanted.time_point &&
                        before->placing == wanted.placing;
  state_.reading = document.lazy != nullptr;
  if (!wanted.is_in_bricks && (!is_shown || !wanted.box)) input = bring(wanted.time_point, whole);
  if (!wanted.is_in_bricks && !is_shown) shown = {layer_of(input)};
  if (wanted.box) input = bring(wanted.time_point, *wanted.box);
  if (wanted.box && wanted.is_in_bricks) shown.details[sight_of_preview] = layer_of(input);
  stack_.set_input(std::move(input), wanted.time_point,
                   [bring, box = wanted.box.value_or(whole)](Index time_point) {
                     return bring(time_point, box);
                   });
  state_.reading = false;
  input_ = wanted;
  scene_stale_ = true;
}

// Brings one piece of what is looked at, or else reads one ahead.
void Worker::read_on() {
  LazyVolume& volume = *state_.document->lazy;
  is_refining_ = true;
  try {
    if (view_ && !view_->idle()) {
      state_.reading = true;
      view_->advance(*this);
      view_->show_in(scene_);
      const bool was_stale = scene_stale_;
      show_scene();
      scene_stale_ = was_stale;
      state_.reading = view_ && !view_->idle();
      publish();
    } else if (stack_.idle() && !scene_stale_) {
      const Index next =
          (input_.value_or(Input()).time_point + 1) % volume.header().geometry.shape.t;
      if (volume.cost_of(ahead_.back()) * 2 <= volume.cache_size())
        volume.read_ahead(ahead_.back(), next, *this);
      ahead_.pop_back();
    }
  } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): what was read is in the cache
  } catch (const Error& error) {
    // One of the next time point is reported when that is looked at.
    if (state_.reading) report({Message{Message::Level::error, error.what()}});
    if (view_) view_->give_up();
    ahead_.clear();
  }
  is_refining_ = state_.reading = false;
}

}  // namespace voxmill::internal::live
