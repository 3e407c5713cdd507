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

// The state of the painter's thread.
class Painter::State {
 public:
  Gallery gallery;

  explicit State(Device& device) : device_(device) {}

  void take(Scene scene) {
    for (const Shown source : all_sources) {
      if (scene.layers[source] == scene_.layers[source]) continue;
      gallery.readings[source].reset();
      for (auto& [slot, job] : jobs_)
        job.stale |= job.picture.source == source || source == Shown::colouring;
    }
    scene_ = std::move(scene);
    gallery.scene = scene_.serial;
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
    for (auto& readings : gallery.readings) {
      if (!readings) continue;
      if (all || order.cursor != order_.cursor) readings->at_cursor.clear();
      if (all || order.line != order_.line) readings->profiles.clear();
      if (all || order.box != order_.box) readings->in_box.clear();
    }
    order_ = order;
    gallery.order = serial;
  }

  // Brings everything up to date, with drafts of what is slow.
  void catch_up() {
    for (const Shown source : all_sources) {
      if (scene_.layers[source]) read(*scene_.layers[source], gallery.readings[source]);
    }
    for (auto& [slot, job] : jobs_) {
      if (!std::exchange(job.stale, false)) continue;
      job.unfinished.reset();
      job.is_draft = false;
      gallery.paintings.erase(slot);
      if (!scene_.layers[job.picture.source]) continue;
      const View& view = job.picture.view;
      const double cost = ray_cost(job) * static_cast<double>(view.width * view.height);
      const Index factor =
          std::clamp<Index>(std::llround(std::ceil(std::sqrt(cost / patience()))), 1, 12);
      job.object.reset();
      if (job.picture.finds_object)
        job.object = Ball::around(job.renderer.outline_of_object(contents_of(job), view));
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

  Contents contents_of(const PictureJob& job) const {
    Contents contents{order_.frame, {}};
    const auto add = [&](Shown source, const Looks& looks) {
      const auto& layer = scene_.layers[source];
      const auto& readings = gallery.readings[source];
      if (!readings) throw std::logic_error("a layer was painted before it was read");
      // The window may not know yet that the channels have changed.
      const bool suit = looks.size() == layer->channels.size();
      contents.parts.push_back(
          {layer, resolved(suit ? looks : default_looks(layer->geometry, layer->is_difference),
                           readings->histograms, layer->geometry)});
    };
    add(job.picture.source, job.picture.looks);
    if (scene_.layers[Shown::colouring] && !job.picture.colouring.empty())
      add(Shown::colouring, job.picture.colouring);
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

  void read(const Layer& layer, std::optional<Readings>& kept) {
    if (!kept) {
      kept = Readings{.geometry = layer.geometry, .histograms = histograms_of(device_, layer)};
      for (const Layer::Channel& channel : layer.channels)
        kept->summaries.push_back(channel.summary);
    }
    const Affine map = frame_to_voxels(order_.frame, layer.geometry);
    const auto fill = [&](const auto& wanted, auto& values, const auto& measure) {
      for (std::size_t c = values.size(); wanted && c < layer.channels.size(); ++c)
        values.push_back(measure(layer.channels[c], *wanted));
    };
    fill(order_.cursor, kept->at_cursor, [&](const Layer::Channel& channel, Vec3 cursor) {
      return value_in(device_, channel, map.point(cursor));
    });
    fill(order_.line, kept->profiles, [&](const Layer::Channel& channel, const Ends& line) {
      return profile_of(device_, channel, map.point(line.from), map.point(line.to));
    });
    fill(order_.box, kept->in_box, [&](const Layer::Channel& channel, const Ends& box) {
      return statistics_in(device_, channel, box_between(map.point(box.from), map.point(box.to)));
    });
  }

  Device& device_;
  Scene scene_;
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

void Painter::show(Scene scene) {
  const std::scoped_lock lock(mutex_);
  next_scene_ = std::move(scene);
  wake_.notify_one();
}

bool Painter::ready_for_scene() const {
  const std::scoped_lock lock(mutex_);
  return !next_scene_;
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
    return stopping_ || next_scene_ || order_serial_ != state.gallery.order;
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
    std::optional<Scene> scene = std::exchange(next_scene_, std::nullopt);
    if (order_serial_ != state.gallery.order) state.take(order_, order_serial_);
    lock.unlock();

    try {
      if (scene) state.take(std::move(*scene));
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
