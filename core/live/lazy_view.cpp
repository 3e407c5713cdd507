#include "live/lazy_view.hpp"

#include <algorithm>

#include "render/measure.hpp"

namespace voxmill::internal::live {
namespace {

// What is decoded for a first picture, and the most for any.
constexpr Bytes quick_cost = mebibytes(24);
constexpr Bytes highest_cost = mebibytes(2048);
constexpr Index most_voxels_in_detail = Index{1} << 24;

Bounds bounds_of_voxels(Extent extent) { return {{}, Vec3(extent) - Vec3::all(1)}; }

}  // namespace

Box box_about(Vec3 centre, Index voxels, const Box& within, Vec3 voxel_size) {
  Box box = within;
  while (box.extent.count() > voxels) {
    Vec3 lengths = Vec3(box.extent) * voxel_size;
    for (int axis = 0; axis < 3; ++axis) lengths[axis] *= box.extent[axis] > 1 ? 1 : 0;
    Index& side = box.extent[main_axis(lengths)];
    side -= divide_up(side, 16);
  }
  for (int axis = 0; axis < 3; ++axis) {
    box.corner[axis] = std::clamp(rounded(centre)[axis] - box.extent[axis] / 2, within.corner[axis],
                                  within.corner[axis] + within.extent[axis] - box.extent[axis]);
  }
  return box;
}

std::vector<Patch> LazyView::ladder_for(const Bounds& bounds, Vec3 spacing, Index most_voxels,
                                        Vec3 coarsest) const {
  const LazyVolume& volume = *document_.lazy;
  const Vec3 extent = document_.geometry().shape.extent();
  most_voxels = std::min(most_voxels, memory_ / Bytes(64)) / document_.geometry().shape.c;
  std::vector<Patch> ladder;
  for (bool is_last = false; !is_last; spacing = spacing * 2) {
    const std::optional<Patch> patch = volume.patch_for(bounds, spacing);
    if (!patch) break;
    const Extent sides = volume.with_margin(*patch).box.extent;
    bool fits = sides.count() <= most_voxels;
    bool is_finer = false;
    is_last = true;
    for (int axis = 0; axis < 3; ++axis) {
      fits &= sides[axis] <= device_.largest_texture()[axis];
      is_finer |= sides[axis] > 2 && volume.spacing_of(*patch)[axis] < coarsest[axis];
      is_last &= spacing[axis] >= extent[axis];
    }
    if (!is_last && !(fits && volume.cost_of(*patch) <= highest_cost)) continue;
    if (!ladder.empty() && !is_finer) break;
    if (ladder.empty() || !ladder.back().covers(*patch)) ladder.push_back(*patch);
    is_last |= volume.cost_of(*patch) <= quick_cost;
  }
  return ladder;
}

void LazyView::want(const Wish& wish) {
  wish_ = wish;
  has_given_up_ = false;
  const Geometry geometry = placing_(document_.geometry(), document_);
  const Vec3 voxel = geometry.voxel_size();
  const Vec3 finest = Vec3::all(std::min({voxel.z, voxel.y, voxel.x})) / voxel;
  const Index in_3d = Index{1} << (is_gpu(device_) ? 26 : 24);
  targets_ = {
      {Shown::input, whole,
       ladder_for(bounds_of_voxels(geometry.shape.extent()), finest, in_3d, Vec3::all(HUGE_VAL))}};
  const std::vector<Patch> overviews = targets_[0].ladder;
  // A detail is worth nothing that is coarser than the overview in hand.
  const Vec3 overview = document_.lazy->spacing_of(
      overviews.at(std::min(rung_of(targets_[0]), overviews.size() - 1)));
  const Affine map = frame_to_voxels(wish.gaze.frame, geometry);
  const double scale = convert_length(1, wish.gaze.frame.unit, geometry.unit);
  for (const auto& [number, sight] : wish.gaze.sights) {
    Vec3 spacing = Vec3::all(sight.pixel * scale) / voxel;
    if (spacing.x < finest.x) spacing = finest;
    const Index most = sight.pixel == 0 ? in_3d : most_voxels_in_detail;
    targets_.push_back(
        {Shown::input, number, ladder_for(sight.bounds.under(map), spacing, most, overview)});
  }
  add_result_targets();
}

// Steps run at the full resolution, and so on no more of a sight than lies around the focus.
void LazyView::add_result_targets() {
  if (wish_.steps == nullptr) return;
  const std::optional<Geometry> result = wish_.steps->geometry();
  if (!result) return;
  const Geometry geometry = placing_(*result, document_);
  const Affine map = frame_to_voxels(wish_.gaze.frame, geometry);
  const auto add = [&](int sight, const Bounds& bounds, Index voxels) {
    const Point first = rounded(bounds.low - Vec3::all(0.499));
    const Point last = rounded(bounds.high + Vec3::all(0.499));
    const auto seen =
        clipped_to({first, {last.z - first.z + 1, last.y - first.y + 1, last.x - first.x + 1}},
                   geometry.shape.extent());
    if (!seen) return;
    // It stays where it is while the focus moves a little.
    const Vec3 focus = Vec3(rounded(map.point(wish_.gaze.focus) * (1.0 / 16))) * 16;
    const auto about = [&](Index count) {
      return Patch{.box = box_about(focus, count, *seen, geometry.voxel_size())};
    };
    targets_.push_back({Shown::result, sight, {about(voxels), about(voxels / 8)}});
  };
  add(whole, bounds_of_voxels(geometry.shape.extent()), Index{1} << 21);
  for (const auto& [number, sight] : wish_.gaze.sights)
    add(number, sight.bounds.under(map), Index{1} << 20);
}

void LazyView::forget_results() {
  std::erase_if(pieces_, [](const Piece& piece) { return piece.source == Shown::result; });
}

const LazyView::Piece* LazyView::piece_on(const Target& target, std::size_t rung) const {
  const auto found = std::ranges::find_if(pieces_, [&](const Piece& piece) {
    return rung < target.ladder.size() && piece.source == target.source &&
           piece.time_point == wish_.time_point && piece.patch.covers(target.ladder[rung]);
  });
  return found == pieces_.end() ? nullptr : &*found;
}

std::size_t LazyView::rung_of(const Target& target) const {
  std::size_t rung = 0;
  while (rung < target.ladder.size() && piece_on(target, rung) == nullptr) ++rung;
  return rung;
}

// First those that have nothing yet, and last the overviews.
const LazyView::Target* LazyView::next_target() const {
  const Target* next = nullptr;
  int urgency = 0;
  for (const Target& target : targets_) {
    const std::size_t rung = rung_of(target);
    const int own = (rung == target.ladder.size() ? 2 : 0) +
                    (target.sight == whole && rung < target.ladder.size() ? 1 : 2);
    if (rung == 0 || own <= urgency || has_given_up_) continue;
    next = &target;
    urgency = own;
  }
  return next;
}

void LazyView::advance(Monitor& monitor) {
  const Target target = *next_target();
  LazyVolume& volume = *document_.lazy;
  const Index time_point = wish_.time_point;
  std::size_t rung = rung_of(target) - 1;
  if (target.source == Shown::result) {
    const auto fields = wish_.steps->compute(target.ladder[rung].box, time_point, monitor);
    if (!fields) {
      std::erase_if(targets_, [](const Target& one) { return one.source == Shown::result; });
      return;
    }
    keep({target.source, time_point, target.ladder[rung],
          layers_.make(placing_(fields->geometry, document_), fields->channels())});
    return;
  }
  while (rung > 0 && volume.uncached_cost_of(target.ladder[rung - 1], time_point) <= quick_cost)
    --rung;
  const Patch patch = rung == 0 ? volume.with_margin(target.ladder[0]) : target.ladder[rung];
  const Uploaded fields =
      upload_box(device_, volume.read(patch, time_point, monitor), 0, {{}, patch.box.extent});
  const auto layer =
      layers_.make(placing_(volume.geometry_of(patch), document_), fields.channels());
  layer->is_reduced = patch.is_reduced();
  keep({target.source, time_point, patch, layer});
}

void LazyView::keep(Piece piece) {
  pieces_.push_back(std::move(piece));
  const auto size_of_piece = [](const Piece& one) {
    return float_volumes(one.patch.box.extent, std::ssize(one.layer->channels));
  };
  Bytes total;
  for (const Piece& one : pieces_) total = total + size_of_piece(one);
  const Bytes most = std::min(mebibytes(is_gpu(device_) ? 1024 : 192), Bytes(memory_.count() / 4));
  for (auto old = pieces_.begin();
       old != pieces_.end() && (total > most || pieces_.size() > 256);) {
    const bool is_wanted = std::ranges::any_of(
        targets_, [&](const Target& target) { return piece_on(target, rung_of(target)) == &*old; });
    if (!is_wanted) total = total - size_of_piece(*old);
    old = is_wanted ? old + 1 : pieces_.erase(old);
  }
  layers_.release_spares();
}

void LazyView::show_in(Scene& scene) const {
  PerShown<Pieces> shown;
  for (const Target& target : targets_) {
    const Piece* piece = piece_on(target, rung_of(target));
    const bool is_main = target.sight == whole;
    if (piece == nullptr) {
      // What it had before is still true where it lies, and spares a blurred moment.
      const Pieces& old = scene.volumes[target.source];
      const auto before =
          std::ranges::find(pieces_, is_main ? old.main : old.detail(target.sight), &Piece::layer);
      if (before == pieces_.end() || before->time_point != wish_.time_point) continue;
      piece = &*before;
    }
    (is_main ? shown[target.source].main : shown[target.source].details[target.sight]) =
        piece->layer;
  }
  Pieces& input = scene.volumes[Shown::input];
  if (const auto previewed = input.detail(sight_of_preview))
    shown[Shown::input].details[sight_of_preview] = previewed;
  if (shown[Shown::input].main) input = shown[Shown::input];
  if (wish_.steps != nullptr)
    scene.volumes[Shown::result] = shown[Shown::result].main ? shown[Shown::result] : Pieces();
}

std::vector<Patch> LazyView::patches() const {
  std::vector<Patch> all;
  for (const Target& target : targets_) {
    if (target.source == Shown::input && !target.ladder.empty()) all.push_back(target.ladder[0]);
  }
  return all;
}

}  // namespace voxmill::internal::live
