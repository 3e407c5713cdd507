#include "ops/psf/beads.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <map>

#include "base/parallel.hpp"

namespace voxmill::internal::ops {
namespace {

using Position = PerAxis<double>;

struct Bead {
  Point peak;
  float height;
  Position width;
};

double median_of(std::vector<double> values) {
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

Point moved(Point p, int axis, Index by, Extent extent) {
  p[axis] = std::clamp<Index>(p[axis] + by, 0, extent[axis] - 1);
  return p;
}

// By 1, 2, 1 along each axis.
Psf smoothed(Psf stack) {
  const Extent extent = stack.extent;
  Psf spare(extent);
  for (int axis = 0; axis < 3; ++axis) {
    parallel_for(extent.rows(), grain_for(extent.x), [&](Index begin, Index end) {
      for (Index row = begin; row < end; ++row) {
        for (Point p{row / extent.y, row % extent.y, 0}; p.x < extent.x; ++p.x) {
          spare[p] = stack[p] / 2 + stack[moved(p, axis, -1, extent)] / 4 +
                     stack[moved(p, axis, 1, extent)] / 4;
        }
      }
    });
    std::swap(stack, spare);
  }
  return stack;
}

struct Level {
  double mean = 0;
  double deviation = INFINITY;
};

// Of the values that remain when outliers are dropped, again and again.
Level background_of(std::span<const float> values) {
  const std::size_t stride = values.size() >> 16 | 1;
  Level level;
  for (int round = 0; round < 30; ++round) {
    double count = 0;
    double sum = 0;
    double squares = 0;
    for (std::size_t i = 0; i < values.size(); i += stride) {
      const double off = values[i] - level.mean;
      if (std::abs(off) > 2.5 * level.deviation) continue;
      count += 1;
      sum += off;
      squares += off * off;
    }
    if (count == 0) break;
    sum /= count;
    level = {level.mean + sum, std::sqrt(std::max(squares / count - sum * sum, 0.0))};
  }
  return level;
}

// In widths of a bead.
double distance(Position a, Position b, Position width) {
  return std::hypot((a.z - b.z) / width.z, (a.y - b.y) / width.y, (a.x - b.x) / width.x);
}

Position position_of(Point p) {
  return {static_cast<double>(p.z), static_cast<double>(p.y), static_cast<double>(p.x)};
}

double saturation_of(DType dtype) {
  if (dtype == DType::uint8) return std::numeric_limits<std::uint8_t>::max();
  return dtype == DType::uint16 ? std::numeric_limits<std::uint16_t>::max() : INFINITY;
}

// The box of 2 * half + 1 voxels around a point, as far as it lies within `extent`.
Box box_around(Point centre, Position half, Extent extent) {
  Box box;
  for (int axis = 0; axis < 3; ++axis) {
    const auto reach = static_cast<Index>(std::ceil(half[axis]));
    box.corner[axis] = std::max<Index>(centre[axis] - reach, 0);
    box.extent[axis] = std::min(centre[axis] + reach + 1, extent[axis]) - box.corner[axis];
  }
  return box;
}

class BeadField {
 public:
  BeadField(ConstStridedView source, Shear shear)
      : source_(source),
        shear_(shear),
        extent_(source.extent),
        stack_(shear.straightened(source)),
        smooth_(smoothed(stack_)) {
    const Index plane = extent_.y * extent_.x;
    std::vector<double> means(static_cast<std::size_t>(extent_.z));
    std::vector<double> deviations(means.size());
    parallel_for(extent_.z, 1, [&](Index begin, Index end) {
      for (Index z = begin; z < end; ++z) {
        const Level level = background_of(std::span(smooth_.values).subspan(z * plane, plane));
        means[z] = level.mean;
        deviations[z] = level.deviation;
      }
    });
    const auto typical = static_cast<float>(median_of(means));
    for (float& value : smooth_.values) value -= typical;
    find_beads(typical, median_of(deviations));
    subtract_background(means);
  }

  Index found() const { return std::ssize(beads_); }
  double background() const { return background_; }

  std::vector<Bead> usable_beads() const {
    std::vector<Bead> usable;
    Index cut = 0;
    Index saturated = 0;
    Index crowded = 0;
    for (const Bead& bead : beads_) {
      if (is_saturated(bead)) {
        ++saturated;
      } else if (is_cut(bead)) {
        ++cut;
      } else if (is_crowded(bead)) {
        ++crowded;
      } else {
        usable.push_back(bead);
      }
    }
    if (usable.empty()) {
      throw Error(
          "no bead can be used: of {} found, {} are cut by an edge, {} saturated, and {} clumped "
          "or "
          "too near another. Image sparser beads, in a deeper stack or with less light",
          found(), cut, saturated, crowded);
    }
    return usable;
  }

  Extent automatic_size(const std::vector<Bead>& usable) const {
    Extent size;
    for (int axis = 0; axis < 3; ++axis) {
      Index room = 0;
      for (const Bead& bead : usable)
        room = std::max({room, bead.peak[axis], extent_[axis] - 1 - bead.peak[axis]});
      // A lone bead has no neighbours to keep out.
      const double widths = found() == 1 ? 64 : 4;
      size[axis] = 2 * std::min<Index>(room, std::lround(widths * width_[axis])) + 1;
    }
    return size;
  }

  // Each voxel is the beads' sum over their total brightness, among the beads that have it in view.
  Psf average(const std::vector<Bead>& usable, Extent size, Monitor& monitor) const {
    Psf sum(size);
    Psf weight(size);
    for (const Bead& bead : usable) {
      monitor.throw_if_cancelled();
      add(bead, sum, weight);
    }
    for (std::size_t i = 0; i < sum.values.size(); ++i) {
      if (weight.values[i] > 0) sum.values[i] /= weight.values[i];
    }
    return sum;
  }

 private:
  bool is_summit(Point p, float background) const {
    double beside = 0;
    for (int axis = 0; axis < 3; ++axis) {
      for (const Index side : {-1, 1}) {
        const Point next = moved(p, axis, side, extent_);
        if (smooth_[next] > smooth_[p]) return false;
        if (axis > 0) beside += (stack_[next] - background) / 4;
      }
    }
    // A hot pixel has dark neighbours.
    return stack_[p] - background < 10 * beside;
  }

  void find_beads(float background, double noise) {
    std::vector<Bead> summits;
    for_each_point(extent_, [&](Point p) {
      if (smooth_[p] > 8 * noise && is_summit(p, background))
        summits.push_back({p, smooth_[p], {}});
    });
    if (summits.empty())
      throw Error("no bead stands out from the noise; check that it is the right file and channel");
    std::ranges::stable_sort(summits, std::greater(), &Bead::height);
    for (Bead& summit : summits) {
      if (summit.height < 0.1 * summits[0].height || found() == most_beads) break;
      // The rings and axial lobes of a brighter bead have summits too.
      const bool is_lobe = std::ranges::any_of(beads_, [&](const Bead& bead) {
        const double reach = summit.height < 0.25 * bead.height ? 2 : 1;
        return distance(position_of(summit.peak), position_of(bead.peak),
                        {4 * bead.width.z, bead.width.y, bead.width.x}) < reach;
      });
      if (is_lobe) continue;
      summit.width = half_maximum_widths(smooth_, summit.peak);
      beads_.push_back(summit);
    }
    for (int axis = 0; axis < 3; ++axis)
      width_[axis] = typical([&](const Bead& bead) { return bead.width[axis]; });
  }

  double typical(const std::function<double(const Bead&)>& property) const {
    std::vector<double> values(beads_.size());
    std::ranges::transform(beads_, values.begin(), property);
    return median_of(std::move(values));
  }

  // The background may drift with depth. But a rise on both sides of the focus is the beads' own
  // light, which a widefield microscope spreads there too thinly to tell it apart.
  void subtract_background(const std::vector<double>& levels) {
    const auto focus = static_cast<Index>(
        typical([](const Bead& bead) { return static_cast<double>(bead.peak.z); }));
    const Index room = std::min(focus, extent_.z - 1 - focus);
    for_each_point(extent_, [&](Point p) {
      const Index away = std::clamp(p.z - focus, -room, room);
      const double drift = (levels[focus + away] - levels[focus - away]) / 2;
      stack_[p] -= static_cast<float>(std::min(levels[p.z], levels[focus] + drift));
    });
    background_ = levels[focus];
  }

  bool is_cut(const Bead& bead) const {
    const auto is_near_edge = [&](Point p, int axis, double width) {
      const Index room = std::min(p[axis], extent_[axis] - 1 - p[axis]);
      return extent_[axis] > 1 && static_cast<double>(room) < 0.9 * width;
    };
    for (int axis = 0; axis < 3; ++axis) {
      if (is_near_edge(bead.peak, axis, width_[axis])) return true;
    }
    return is_near_edge(shear_.source_of(bead.peak, extent_), shear_.axis,
                        width_[shear_.axis] + std::abs(shear_.per_plane) * width_.z);
  }

  bool is_saturated(const Bead& bead) const {
    const Psf core(
        source_.crop(box_around(shear_.source_of(bead.peak, extent_), {1, 1, 1}, extent_)));
    // One voxel at the limit is only a file that was scaled to fill its type.
    return std::ranges::count(core.values, saturation_of(source_.dtype)) > 1;
  }

  bool is_crowded(const Bead& bead) const {
    for (int axis = 0; axis < 3; ++axis) {
      if (bead.width[axis] > 1.3 * width_[axis]) return true;
    }
    return std::ranges::any_of(beads_, [&](const Bead& other) {
      return &other != &bead &&
             distance(position_of(bead.peak), position_of(other.peak), width_) < 3;
    });
  }

  void add(const Bead& bead, Psf& sum, Psf& weight) const {
    const Box core = box_around(bead.peak, width_, extent_);
    Position centre = core_centre(Psf(stack_.view().crop(core)));
    Position half;
    for (int axis = 0; axis < 3; ++axis) {
      centre[axis] += static_cast<double>(core.corner[axis]);
      half[axis] = static_cast<double>(sum.extent.centre()[axis]) + 4 + width_[axis];
    }
    const Box window = box_around(bead.peak, half, extent_);
    PerAxis<Sampling> sampling;
    for (int axis = 0; axis < 3; ++axis)
      sampling[axis] = {sum.extent[axis], centre[axis] - static_cast<double>(window.corner[axis])};
    const Psf aligned = resampled(Psf(stack_.view().crop(window)), sampling);

    std::vector<Position> neighbours;
    for (const Bead& other : beads_) {
      const Position at = position_of(other.peak);
      if (other.peak != bead.peak && distance(at, centre, half) < 4) neighbours.push_back(at);
    }
    for_each_point(sum.extent, [&](Point p) {
      Position at;
      for (int axis = 0; axis < 3; ++axis) {
        at[axis] = centre[axis] + static_cast<double>(p[axis] - sum.extent.centre()[axis]);
        if (at[axis] < -0.5 || at[axis] > static_cast<double>(extent_[axis]) - 0.5) return;
      }
      const double own = distance(at, centre, width_);
      if (std::ranges::any_of(neighbours,
                              [&](Position other) { return distance(at, other, width_) < own; }))
        return;
      sum[p] += aligned[p];
      weight[p] += bead.height;
    });
  }

  static constexpr Index most_beads = 2000;

  ConstStridedView source_;
  Shear shear_;
  Extent extent_;
  Psf stack_;
  Psf smooth_;
  std::vector<Bead> beads_;  // the brightest first
  Position width_;
  double background_ = 0;
};

// Light that is too faint to see in single voxels shows in the mean of a ring round the axis. Each
// ring is made just wide enough for that.
void spread_faint_light(const Psf& psf, const std::vector<bool>& is_clear, double noise, Index z,
                        Psf& kept) {
  const Point centre = psf.extent.centre();
  std::map<Index, std::vector<Index>> rings;
  for_each_point({1, psf.extent.y, psf.extent.x}, [&](Point p) {
    const Index at = psf.offset({z, p.y, p.x});
    if (!is_clear[at]) rings[std::lround(std::hypot(p.y - centre.y, p.x - centre.x))].push_back(at);
  });
  std::vector<Index> pending;
  double sum = 0;
  const auto exceeds = [&](double errors) {
    return sum > errors * noise * std::sqrt(static_cast<double>(pending.size()));
  };
  const auto spread = [&] {
    for (const Index at : pending)
      kept.values[at] = static_cast<float>(sum / static_cast<double>(pending.size()));
    pending.clear();
    sum = 0;
  };
  bool has_haze = false;
  for (const auto& [radius, voxels] : rings) {
    for (const Index at : voxels) sum += psf.values[at];
    pending.insert(pending.end(), voxels.begin(), voxels.end());
    if (!exceeds(3.5)) continue;
    spread();
    has_haze = true;
  }
  if (has_haze && exceeds(0)) spread();
}

// Clipping the noise at zero would leave its upper half as a new background.
void clear_noise(Psf& psf) {
  const Psf smooth = smoothed(psf);
  double squares = 0;
  double count = 0;
  for (const double value : smooth.values) {
    if (value >= 0) continue;
    squares += value * value;
    count += 1;
  }
  const double noise = std::sqrt(squares / std::max(count, 1.0));
  // Faint light is kept where it joins on to light that is beyond doubt.
  std::vector<Point> front;
  for_each_point(psf.extent, [&](Point p) {
    if (smooth[p] > 8 * noise) front.push_back(p);
  });
  Psf kept(psf.extent);
  std::vector<bool> reached(psf.values.size());
  while (!front.empty()) {
    const Point p = front.back();
    front.pop_back();
    if (reached[psf.offset(p)] || smooth[p] <= 2 * noise) continue;
    reached[psf.offset(p)] = true;
    kept[p] = psf[p];
    for (int axis = 0; axis < 3; ++axis) {
      for (const Index side : {-1, 1}) front.push_back(moved(p, axis, side, psf.extent));
    }
  }
  // Smoothing leaves this share of the noise, on each axis.
  double share = 1;
  for (int axis = 0; axis < 3; ++axis) share *= psf.extent[axis] > 1 ? std::sqrt(0.375) : 1;
  for (Index z = 0; z < psf.extent.z; ++z) spread_faint_light(psf, reached, noise / share, z, kept);
  psf = std::move(kept);
}

}  // namespace

BeadAverage average_beads(ConstStridedView stack, Shear shear, std::optional<Extent> size,
                          Monitor& monitor) {
  const BeadField field(stack, shear);
  const std::vector<Bead> usable = field.usable_beads();
  Psf psf = field.average(usable, size.value_or(field.automatic_size(usable)), monitor);
  clear_noise(psf);
  normalise(psf);
  return {std::move(psf), field.found(), std::ssize(usable), field.background()};
}

}  // namespace voxmill::internal::ops
