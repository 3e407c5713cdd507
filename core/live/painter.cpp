#include "live/painter.hpp"

#include <algorithm>
#include <chrono>

namespace voxmill::internal::live {
namespace {

using Clock = std::chrono::steady_clock;

// Drafts are finished once nothing has changed for this long.
constexpr std::chrono::milliseconds calm(120);

View draft_of(View view, Index factor) {
  view.width = divide_up(view.width, factor);
  view.height = divide_up(view.height, factor);
  view.pixel *= static_cast<double>(factor);
  view.is_draft = view.rays > 1;
  view.rays = 1;
  if (factor > 1 && !view.in_3d) view.glyphs = Glyphs::none;
  return view;
}

// The voxels whose centres lie between two corners.
Box box_between(Vec3 a, Vec3 b) {
  Box box;
  for (int axis = 0; axis < 3; ++axis) {
    box.corner[axis] = std::llround(std::ceil(std::min(a[axis], b[axis])));
    box.extent[axis] = std::llround(std::ceil(std::max(a[axis], b[axis]))) - box.corner[axis];
  }
  return box;
}

}  // namespace

const Readings* Gallery::readings_of(SourceId source) const {
  const auto found = readings.find(source);
  return found == readings.end() || found->second.histograms.empty() ? nullptr : &found->second;
}

// The state of the painter's thread.
class Painter::State {
 public:
  Gallery gallery;

  explicit State(Device& device) : device_(device) {}

  void take(Scenes scenes) {
    given_ = std::move(scenes);
    gallery.scenes.clear();
    for (const auto& [layer, scene] : given_) gallery.scenes[layer] = scene.serial;
  }

  void take(const Order& order, Index serial) {
    const bool all = order.frame != order_.frame || order.to_host != order_.to_host;
    for (const auto& [slot, picture] : order.pictures) {
      PictureJob& job = jobs_.try_emplace(slot, device_).first->second;
      if (picture.view.projection != job.picture.view.projection) job.ray_cost.reset();
      job.stale |= all || picture != job.picture;
      job.picture = picture;
    }
    const auto unwanted = [&](const auto& entry) { return !order.pictures.contains(entry.first); };
    std::erase_if(jobs_, unwanted);
    std::erase_if(gallery.paintings, unwanted);
    for (auto& [source, readings] : gallery.readings) {
      if (all || order.cursor != order_.cursor) readings.at_cursor.clear();
      if (all || order.line != order_.line) readings.profiles.clear();
      if (all || order.boxes != order_.boxes) readings.in_boxes.clear();
    }
    order_ = order;
    gallery.order = serial;
  }

  // Brings everything up to date, with drafts of what is slow.
  void catch_up() {
    take_up_scenes();
    for (const auto& [layer, scene] : scenes_) {
      for (const Shown shown : all_sources) {
        if (scene.volumes[shown].main)
          read(scene.volumes[shown], gallery.readings[{layer, shown}], scene.is_interim);
      }
    }
    for (auto& [slot, job] : jobs_) {
      // Automatic contrast may have changed with another sight's detail.
      const Contents contents = contents_of(job);
      std::vector<Looks> looks(contents.parts.size());
      std::ranges::transform(contents.parts, looks.begin(), &Contents::Part::looks);
      job.stale |= std::exchange(job.looks, looks) != looks;
      if (!std::exchange(job.stale, false)) continue;
      job.unfinished.reset();
      job.is_draft = false;
      gallery.paintings.erase(slot);
      if (contents.parts.empty()) continue;
      const View& view = job.picture.view;
      const double cost = ray_cost(job) * static_cast<double>(view.width * view.height);
      const Index factor =
          std::clamp<Index>(std::llround(std::ceil(std::sqrt(cost / patience()))), 1, 12);
      job.object.reset();
      if (job.picture.finds_object)
        job.object = Ball::around(job.renderer.outline_of_object(contents, view));
      const View draft = draft_of(view, factor);
      begin(job, draft);
      paint_rows(slot, job, draft.height);
      job.ray_cost = job.seconds / static_cast<double>(draft.width * draft.height);
      job.is_draft = draft != view;
      last_change_ = Clock::now();
    }
  }

  std::optional<Clock::time_point> next_refinement() const {
    const auto is_draft = [](const auto& entry) { return entry.second.is_draft; };
    if (std::ranges::none_of(jobs_, is_draft)) return std::nullopt;
    return last_change_ + calm;
  }

  // Paints one band. Says whether that finished a picture.
  bool refine() {
    for (auto& [slot, job] : jobs_) {
      if (!job.is_draft) continue;
      const View& view = job.picture.view;
      if (!job.unfinished) begin(job, view);
      const double row_cost = ray_cost(job) * static_cast<double>(view.width * view.rays);
      paint_rows(slot, job,
                 std::llround(std::clamp((is_gpu(device_) ? 1 : 0.3) * patience() / row_cost / 4,
                                         1.0, 128.0)) *
                     4);
      job.is_draft = job.unfinished != nullptr;
      return !job.is_draft;
    }
    return false;
  }

  void give_up() {
    for (auto& [slot, job] : jobs_) job.is_draft = false;
  }

 private:
  struct PictureJob {
    explicit PictureJob(Device& device) : renderer(device) {}

    Renderer renderer;
    Order::Picture picture{};
    std::vector<Looks> looks;
    bool stale = true;
    bool is_draft = false;
    std::optional<double> ray_cost;  // seconds, in the last draft
    std::optional<Ball> object;
    std::shared_ptr<Painting> unfinished;
    Index next_row = 0;
    double seconds = 0;
  };

  // The seconds that a draft may take. On a CPU a band of a finished picture takes less, since a
  // new draft waits for it.
  double patience() const { return is_gpu(device_) ? 0.012 : 0.15; }

  double ray_cost(const PictureJob& job) const {
    const bool slow = !is_gpu(device_) && job.picture.view.projection != Projection::slice;
    return job.ray_cost.value_or(slow ? 4e-6 : 0);
  }

  // Adds the difference, and outdates what rests on anything that has changed.
  void take_up_scenes() {
    Scenes fresh = given_;
    if (order_.difference) {
      const auto [after, before] = *order_.difference;
      const bool stands = subtracted_ == order_.difference &&
                          fresh.of(after) == scenes_.of(after) &&
                          fresh.of(before) == scenes_.of(before);
      if (!stands) fresh.subtract(after, before, layers_);
      if (stands && fresh.contains(after.layer))
        fresh[after.layer].volumes[Shown::difference] =
            scenes_.of({after.layer, Shown::difference});
    }
    subtracted_ = order_.difference;
    const auto has_changed = [&](SourceId source) {
      return fresh.of(source) != scenes_.of(source);
    };
    std::erase_if(gallery.readings, [&](const auto& entry) { return has_changed(entry.first); });
    for (auto& [slot, job] : jobs_) {
      const Composition& composition = job.picture.composition;
      job.stale |= composition.points_from(fresh) != composition.points_from(scenes_);
      for (const Composition::Part& part : composition.parts) {
        const Pieces& now = fresh.of(part.source);
        const Pieces& then = scenes_.of(part.source);
        job.stale |= now.main != then.main ||
                     now.detail(job.picture.sight) != then.detail(job.picture.sight);
      }
    }
    scenes_ = std::move(fresh);
    if (!subtracted_) layers_.release_spares();
  }

  Contents contents_of(const PictureJob& job) const {
    const Composition composition = job.picture.composition.within(scenes_);
    Contents contents{order_.frame, {}, composition.points_from(scenes_)};
    for (const auto& [source, looks, blend, colouring] : composition.parts) {
      std::shared_ptr<const Layer> layer = scenes_.of(source).main;
      std::shared_ptr<const Layer> detail = scenes_.of(source).detail(job.picture.sight);
      if (job.picture.view.in_3d && detail) layer = std::exchange(detail, nullptr);
      // The window may not know yet that the channels have changed.
      const bool suit = looks.size() == layer->channels.size();
      const Looks chosen = suit ? looks : default_looks(layer->geometry, layer->is_difference);
      contents.parts.push_back(
          {layer, resolved(chosen, gallery.readings.at(source).histograms, layer->geometry), blend,
           detail, colouring});
    }
    return contents;
  }

  void begin(PictureJob& job, const View& view) {
    // It does not shrink with the picture, so it is no part of a ray's cost.
    job.renderer.prepare(contents_of(job), view);
    job.unfinished = std::make_shared<Painting>(
        Painting{view, Canvas(device_, view), view.width != job.picture.view.width, job.object});
    device_.synchronize();
    job.next_row = 0;
    job.seconds = 0;
  }

  void paint_rows(int slot, PictureJob& job, Index rows) {
    const auto start = Clock::now();
    Painting& painting = *job.unfinished;
    rows = std::min(rows, painting.view.height - job.next_row);
    job.renderer.paint(contents_of(job), painting.view, painting.canvas, job.next_row, rows);
    device_.synchronize();
    job.seconds += std::chrono::duration<double>(Clock::now() - start).count();
    job.next_row += rows;
    if (job.next_row < painting.view.height) return;
    if (order_.to_host && is_gpu(device_)) {
      painting.colours = download_colours(device_, painting.canvas);
      if (painting.view.in_3d) painting.depths = download_depths(device_, painting.canvas);
    }
    gallery.paintings[slot] = std::exchange(job.unfinished, nullptr);
  }

  // An overview's voxels may be means, which are dimmer than those of a detail.
  std::vector<Histogram> histograms_in(const Pieces& pieces) {
    std::vector<Histogram> widest = histograms_of(device_, *pieces.main);
    for (const auto& [sight, detail] : pieces.details) {
      const std::vector<Histogram> own = histograms_of(device_, *detail);
      for (std::size_t c = 0; c < widest.size(); ++c) {
        const Summary& values = detail->channels.at(c).summary;
        if (values.max > values.min && own[c].automatic.high > widest[c].automatic.high)
          widest[c] = own[c];
      }
    }
    return widest;
  }

  void read(const Pieces& pieces, Readings& kept, bool is_interim) {
    kept.is_interim = is_interim;
    if (kept.histograms.empty()) {
      kept.geometry = pieces.main->geometry;
      kept.histograms = histograms_in(pieces);
      for (const Layer::Channel& channel : pieces.main->channels)
        kept.summaries.push_back(channel.summary);
      kept.summaries.is_coarse = pieces.main->is_reduced;
    }
    const auto fill = [&](const Ends& ends, auto& values, const auto& measure) {
      if (!values.empty()) return;
      const Layer& layer = pieces.finest_at(order_.frame, std::array{ends.from, ends.to});
      const Affine map = frame_to_voxels(order_.frame, layer.geometry);
      values.is_coarse = layer.is_reduced;
      for (const Layer::Channel& channel : layer.channels)
        values.push_back(measure(channel, map.point(ends.from), map.point(ends.to)));
    };
    if (const auto cursor = order_.cursor)
      fill({*cursor, *cursor}, kept.at_cursor,
           [&](const auto& channel, Vec3 at, Vec3) { return value_in(device_, channel, at); });
    if (order_.line)
      fill(*order_.line, kept.profiles, [&](const auto& channel, Vec3 from, Vec3 to) {
        return profile_of(device_, channel, from, to);
      });
    for (const auto& [number, box] : order_.boxes) {
      fill(box, kept.in_boxes[number], [&](const auto& channel, Vec3 from, Vec3 to) {
        return statistics_in(device_, channel, box_between(from, to));
      });
    }
  }

  Device& device_;
  LayerMaker layers_{device_};
  Scenes given_;
  Scenes scenes_;
  std::optional<std::pair<SourceId, SourceId>> subtracted_;
  Order order_;
  std::map<int, PictureJob> jobs_;
  Clock::time_point last_change_;
};

Painter::Painter(Device& device, std::function<void()> changed)
    : device_(device), changed_(std::move(changed)), thread_([this] { run(); }) {}

Painter::~Painter() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void Painter::show(int layer, Scene scene) {
  const std::scoped_lock lock(mutex_);
  std::swap(scenes_[layer], scene);
  has_new_scenes_ = true;
  wake_.notify_one();
}

void Painter::forget(int layer) {
  const std::scoped_lock lock(mutex_);
  scenes_.erase(layer);
  has_new_scenes_ = true;
  wake_.notify_one();
}

Scenes Painter::scenes() const {
  const std::scoped_lock lock(mutex_);
  return scenes_;
}

bool Painter::ready_for_scene() const {
  const std::scoped_lock lock(mutex_);
  return !has_new_scenes_;
}

Index Painter::order(const Order& order) {
  const std::scoped_lock lock(mutex_);
  if (order != order_) {
    order_ = order;
    ++order_serial_;
    wake_.notify_one();
  }
  return order_serial_;
}

std::shared_ptr<const Gallery> Painter::gallery() const {
  const std::scoped_lock lock(mutex_);
  return gallery_;
}

void Painter::publish(const Gallery& gallery) {
  std::shared_ptr<const Gallery> fresh = std::make_shared<Gallery>(gallery);
  {
    const std::scoped_lock lock(mutex_);
    gallery_.swap(fresh);
  }
  changed_();
}

void Painter::run() {
  State state(device_);
  const auto has_news = [&] {
    return stopping_ || has_new_scenes_ || order_serial_ != state.gallery.order;
  };
  while (true) {
    std::unique_lock lock(mutex_);
    if (const auto due = state.next_refinement()) {
      wake_.wait_until(lock, *due, has_news);
    } else {
      wake_.wait(lock, has_news);
    }
    if (stopping_) return;
    const bool news = has_news();
    if (std::exchange(has_new_scenes_, false)) state.take(scenes_);
    if (order_serial_ != state.gallery.order) state.take(order_, order_serial_);
    lock.unlock();

    try {
      device_.attach_thread();
      if (news) {
        state.catch_up();
      } else if (!state.refine()) {
        continue;
      }
      state.gallery.error.clear();
    } catch (const std::exception& error) {
      state.give_up();
      state.gallery.error = error.what();
    }
    state.gallery.complete = !state.next_refinement();
    publish(state.gallery);
  }
}

}  // namespace voxmill::internal::live
