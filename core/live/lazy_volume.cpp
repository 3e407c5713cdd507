#include "live/lazy_volume.hpp"

#include <algorithm>

#include "base/parallel.hpp"

namespace voxmill::internal::live {
namespace {

constexpr Bytes batch_size = mebibytes(32);

// Whole chunks. Where those are tiny it is a few rows, which suits a slice along any axis.
Index5 brick_for(const FileHeader& header) {
  const Index5 sides = sides_of(header.geometry.shape);
  Index5 brick = overlap({{}, header.traversal.chunk}, {{}, sides}).size;
  for (const auto& [axis, most] :
       {std::pair<std::size_t, Index>{axis_x, 2048}, {axis_y, 1 << 14}, {axis_z, 1 << 14}}) {
    while (shape_of(brick).count() < 1 << 14 && brick[axis] < std::min(most, sides[axis]))
      brick[axis] *= 2;
  }
  return brick;
}

Vec3 factor_between(const Geometry& full, const Geometry& level) {
  Vec3 factor = Vec3(full.shape.extent()) / level.shape.extent();
  for (int axis = 0; axis < 3; ++axis) {
    // Sides are rounded, so a factor that they allow is more exact than their ratio.
    const auto suits = [&](double guess) {
      return std::abs(Vec3(full.shape.extent())[axis] / guess - Vec3(level.shape.extent())[axis]) <
             1;
    };
    const double stated = level.spacing[axis].value_or(NAN) / full.spacing[axis].value_or(NAN);
    const double doubled = std::exp2(std::round(std::log2(factor[axis])));
    if (suits(stated) || suits(doubled)) factor[axis] = suits(stated) ? stated : doubled;
  }
  return factor;
}

// The first sample of an axis lies in the middle of its step.
Index first_sample(Index step, Index side) { return std::min(step / 2, side - 1); }

// Joins neighbours in the list that together are a box.
std::vector<Region> joined(std::vector<Region> regions) {
  for (const std::size_t axis : {axis_x, axis_y, axis_z}) {
    std::vector<Region> longer;
    for (const Region& next : regions) {
      Region before = longer.empty() ? Region() : longer.back();
      before.start[axis] = before.end(axis);
      before.size[axis] = next.size[axis];
      if (longer.empty() || before != next) {
        longer.push_back(next);
      } else {
        longer.back().size[axis] += next.size[axis];
      }
    }
    regions = std::move(longer);
  }
  return regions;
}

}  // namespace

bool Patch::covers(const Patch& other) const {
  const Region wanted = Region::of(0, 0, other.box);
  return level == other.level && step == other.step &&
         overlap(Region::of(0, 0, box), wanted) == wanted;
}

class LazyVolume::CachedReader final : public VolumeReader {
 public:
  CachedReader(LazyVolume& volume, Monitor& monitor)
      : VolumeReader(volume.header()), volume_(volume), monitor_(monitor) {}

  void read(const Block& target) override { volume_.copy_samples({}, target, monitor_); }

 private:
  LazyVolume& volume_;
  Monitor& monitor_;
};

LazyVolume::LazyVolume(std::unique_ptr<VolumeReader> reader, ReadOptions options, Bytes cache,
                       Monitor& monitor)
    : cache_size_(cache) {
  const FileHeader full = reader->header();
  levels_.push_back({std::move(reader), Vec3::all(1), brick_for(full)});
  while (++options.level < full.levels) {
    monitor.throw_if_cancelled();
    auto coarser = open_volume(full.files.at(0), options, monitor);
    const FileHeader& own = coarser->header();
    if (own.dtype() != full.dtype() || own.geometry.shape.c != full.geometry.shape.c ||
        own.geometry.shape.t != full.geometry.shape.t)
      break;
    levels_.push_back(
        {std::move(coarser), factor_between(full.geometry, own.geometry), brick_for(own)});
  }
}

Extent LazyVolume::samples_in(const Patch& patch) const {
  Extent count = shape_of(levels_[patch.level].sides()).extent();
  for (int axis = 0; axis < 3; ++axis)
    count[axis] =
        divide_up(count[axis] - first_sample(patch.step[axis], count[axis]), patch.step[axis]);
  return count;
}

std::optional<Patch> LazyVolume::patch_for(const Bounds& bounds, Vec3 spacing) const {
  const Vec3 whole = header().geometry.shape.extent();
  if (!bounds.meets({Vec3::all(-0.5), whole - Vec3::all(0.5)})) return std::nullopt;
  // Across a slice, any level will do.
  const auto is_thin = [&](int axis) { return std::min(bounds.size()[axis], whole[axis] - 1) < 1; };
  const auto is_fine_enough = [&](const Level& level) {
    return std::ranges::all_of(std::array{0, 1, 2}, [&](int axis) {
      return is_thin(axis) || level.factor[axis] <= std::max(1.4 * spacing[axis], 1.0);
    });
  };
  Patch patch;
  const bool is_point = is_thin(0) && is_thin(1) && is_thin(2);
  while (!is_point && patch.level + 1 < levels_.size() && is_fine_enough(levels_[patch.level + 1]))
    ++patch.level;
  const Vec3 factor = levels_[patch.level].factor;
  for (int axis = 0; axis < 3; ++axis) {
    const double step =
        std::exp2(std::floor(std::log2(1.4 * std::min(spacing[axis], whole[axis]) / factor[axis])));
    patch.step[axis] = is_thin(axis) ? 1 : std::llround(std::max(step, 1.0));
  }
  const Extent count = samples_in(patch);
  for (int axis = 0; axis < 3; ++axis) {
    const auto sample_at = [&](double voxel) {
      return std::clamp((voxel + 0.5) / spacing_of(patch)[axis] - 0.5, 0.0, Vec3(count)[axis] - 1);
    };
    patch.box.corner[axis] = std::llround(std::floor(sample_at(bounds.low[axis]) + 1e-3));
    patch.box.extent[axis] =
        std::llround(std::ceil(sample_at(bounds.high[axis]) - 1e-3)) + 1 - patch.box.corner[axis];
  }
  return patch;
}

Patch LazyVolume::with_margin(Patch patch) const {
  const Extent count = samples_in(patch);
  Box& box = patch.box;
  for (int axis = 0; axis < 3; ++axis) {
    const Index margin = box.extent[axis] / 12;
    const Index end = std::min(box.corner[axis] + box.extent[axis] + margin, count[axis]);
    box.corner[axis] = std::max<Index>(box.corner[axis] - margin, 0);
    box.extent[axis] = end - box.corner[axis];
  }
  return patch;
}

Geometry LazyVolume::geometry_of(const Patch& patch) const {
  const Geometry& full = header().geometry;
  Geometry part = geometry_of_box(full, patch.box);
  if (!patch.is_reduced()) return part;
  const Vec3 spacing = spacing_of(patch);
  part.origin =
      full.world_position((Vec3(patch.box.corner) + Vec3::all(0.5)) * spacing - Vec3::all(0.5));
  for (int axis = 0; axis < 3; ++axis) part.spacing[axis] = full.voxel_size()[axis] * spacing[axis];
  return part;
}

Region LazyVolume::region_of(const Patch& patch, Index time_point) const {
  Region region = Region::of(time_point, 0, patch.box);
  region.size[axis_c] = header().geometry.shape.c;
  return region;
}

std::array<std::vector<Index>, 5> LazyVolume::brick_starts(const Patch& patch,
                                                           const Region& samples) const {
  const Level& level = levels_[patch.level];
  const Index5 steps{1, 1, patch.step.z, patch.step.y, patch.step.x};
  std::array<std::vector<Index>, 5> starts;
  for (const std::size_t axis : memory_order) {
    const Index first = first_sample(steps[axis], level.sides()[axis]);
    for (Index sample = samples.start[axis]; sample < samples.end(axis);) {
      const Index start = (first + sample * steps[axis]) / level.brick[axis] * level.brick[axis];
      starts[axis].push_back(start);
      sample = divide_up(start + level.brick[axis] - first, steps[axis]);
    }
  }
  return starts;
}

std::vector<Region> LazyVolume::bricks_of(const Patch& patch, const Region& samples) const {
  const Level& level = levels_[patch.level];
  const auto starts = brick_starts(patch, samples);
  Region counts;
  for (const std::size_t axis : memory_order) counts.size[axis] = std::ssize(starts[axis]);
  const Grid numbers(counts, {1, 1, 1, 1, 1}, level.reader->header().traversal.order);
  std::vector<Region> bricks;
  for (Index i = 0; i < numbers.count(); ++i) {
    Region brick{numbers[i].start, level.brick};
    for (const std::size_t axis : memory_order) brick.start[axis] = starts[axis][brick.start[axis]];
    bricks.push_back(overlap(brick, {{}, level.sides()}));
  }
  return bricks;
}

Bytes LazyVolume::cost_of(const Patch& patch) const {
  const Level& level = levels_[patch.level];
  const auto starts = brick_starts(patch, region_of(patch, 0));
  Region all;
  for (const std::size_t axis : memory_order)
    all.size[axis] = std::min(std::ssize(starts[axis]) * level.brick[axis], level.sides()[axis]);
  return size_of_region(all);
}

Bytes LazyVolume::uncached_cost_of(const Patch& patch, Index time_point) const {
  Bytes cost;
  for (const Region& brick : bricks_of(patch, region_of(patch, time_point))) {
    if (!index_.contains({patch.level, brick.start})) cost = cost + size_of_region(brick);
  }
  return cost;
}

// Reads the first, and as many of the other missing ones as make a batch. A reader shares the
// chunks of one call among its threads.
void LazyVolume::load(std::size_t level, std::span<const Region> wanted) {
  std::vector<Region> missing;
  Bytes size;
  for (const Region& brick : wanted) {
    if (!missing.empty() && size + size_of_region(brick) > std::min(batch_size, cache_size_)) break;
    if (index_.contains({level, brick.start})) continue;
    missing.push_back(brick);
    size = size + size_of_region(brick);
  }
  while (!bricks_.empty() && cached_ + size > cache_size_) {
    cached_ = cached_ - size_of_region(bricks_.back().block.region);
    index_.erase(bricks_.back().key);
    bricks_.pop_back();
  }
  for (const Region& run : joined(missing)) {
    const Block whole = batch_.block(header().dtype(), run);
    levels_[level].reader->read(whole);
    const Grid parts(run, levels_[level].brick);
    std::vector<Brick*> fresh;
    for (Index i = 0; i < parts.count(); ++i) {
      Brick brick{{level, parts[i].start}};
      brick.block = brick.memory.block(whole.dtype, parts[i]);
      fresh.push_back(&bricks_.emplace_front(std::move(brick)));
      index_[fresh.back()->key] = bricks_.begin();
      cached_ = cached_ + size_of_region(parts[i]);
    }
    parallel_for(parts.count(), 1, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) copy_overlap(whole, fresh[i]->block);
    });
  }
}

void LazyVolume::visit_bricks(const Patch& patch, const Region& samples, Monitor& monitor,
                              const std::function<void(const ConstBlock&)>& visit) {
  const std::vector<Region> wanted = bricks_of(patch, samples);
  bool has_read = false;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const Key key{patch.level, wanted[i].start};
    if (!index_.contains(key)) {
      // Each call gets somewhere, however often it is cancelled.
      if (std::exchange(has_read, true)) monitor.throw_if_cancelled();
      monitor.progress("reading", static_cast<double>(i) / static_cast<double>(wanted.size()));
      load(patch.level, std::span(wanted).subspan(i));
    }
    bricks_.splice(bricks_.begin(), bricks_, index_.at(key));
    visit(bricks_.front().block);
  }
}

void LazyVolume::copy_samples(const Patch& patch, const Block& target, Monitor& monitor) {
  const Index5 steps{1, 1, patch.step.z, patch.step.y, patch.step.x};
  const Index5 sides = levels_[patch.level].sides();
  visit_bricks(patch, target.region, monitor, [&](const ConstBlock& brick) {
    ConstBlock samples = brick;
    Index5 start{};
    for (const std::size_t axis : memory_order) {
      const Index first = first_sample(steps[axis], sides[axis]);
      samples.region.start[axis] =
          divide_up(std::max<Index>(brick.region.start[axis] - first, 0), steps[axis]);
      samples.region.size[axis] =
          divide_up(brick.region.end(axis) - first, steps[axis]) - samples.region.start[axis];
      samples.strides[axis] *= steps[axis];
      start[axis] = first + samples.region.start[axis] * steps[axis];
    }
    samples.data = brick.at(start);
    copy_overlap(samples, target);
  });
}

Volume LazyVolume::read(const Patch& patch, Index time_point, Monitor& monitor) {
  Geometry geometry = geometry_of(patch);
  geometry.shape.t = 1;
  Volume volume(geometry, header().dtype());
  Block target = block_of(volume);
  target.region = region_of(patch, time_point);
  copy_samples(patch, target, monitor);
  return volume;
}

void LazyVolume::read_ahead(const Patch& patch, Index time_point, Monitor& monitor) {
  visit_bricks(patch, region_of(patch, time_point), monitor, [](const ConstBlock&) {});
}

std::unique_ptr<VolumeReader> LazyVolume::reader(Monitor& monitor) {
  return std::make_unique<CachedReader>(*this, monitor);
}

}  // namespace voxmill::internal::live
