#include "exec/plan.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace voxmill::internal::exec {
namespace {

using StepSpan = std::span<const Step>;

double real(Index count) { return static_cast<double>(count); }

// How many voxels are processed for each one of the volume.
double overhead(const Tiles& tiles) {
  return real(tiles.count()) * real(tiles.window().count()) / real(tiles.volume.count());
}

std::vector<Footprint> footprints_of(StepSpan steps, const Geometry& input) {
  std::vector<Footprint> all;
  for (const Step& step : steps)
    all.push_back(step.operation->footprint(all.empty() ? input : all.back().output));
  return all;
}

// The next smaller core along an axis that makes the window smaller.
std::optional<Tiles> cut_further(Tiles tiles, int axis, Index chunk) {
  const Index window = tiles.window()[axis];
  Index& core = tiles.core[axis];
  for (Index count = tiles.counts()[axis]; core > 1;) {
    count += 1 + count / 8;
    const Index even = divide_up(tiles.volume[axis], count);
    core = std::min(core, core > chunk ? round_up(even, chunk) : even);
    if (tiles.window()[axis] < window) return tiles;
  }
  return std::nullopt;
}

// Cuts the axis that wastes the least for the memory that it saves.
std::optional<Tiles> cut_further(const Tiles& tiles, Extent chunk, bool whole_chunks) {
  // A break in a row or a plane costs a file about as much as this many voxels or rows.
  constexpr PerAxis<Index> seek{0, 4, 512};
  std::optional<Tiles> best;
  double least = INFINITY;
  for (int axis = 0; axis < 3; ++axis) {
    const auto cut = cut_further(tiles, axis, chunk[axis]);
    const bool splits_chunks = cut && cut->core[axis] < chunk[axis];
    if (!cut || (whole_chunks && splits_chunks)) continue;
    const auto work = [&](const Tiles& some) {
      return real(some.counts()[axis] * (some.window()[axis] + seek[axis]));
    };
    const double waste = std::log(work(*cut) / work(tiles)) /
                             std::log(real(tiles.window()[axis]) / real(cut->window()[axis])) +
                         (splits_chunks ? 1 : 0);
    if (waste < least) {
      least = waste;
      best = cut;
    }
  }
  return best;
}

// The halo that lets a tile go through a row of steps alone.
class Halo {
 public:
  // False, with nothing changed, if the step cannot join them.
  bool add(const Footprint& step, Tiling tiling) {
    const bool exact = step.reach && step.steps_alone == 0;
    std::optional<Extent> more = step.reach;
    if (!exact && tiling == Tiling::exact) return false;
    if (!exact && step.margin) {
      more = step.margin;
    } else if (!exact && more) {
      for (int axis = 0; axis < 3; ++axis) (*more)[axis] *= std::min<Index>(step.steps_alone, 16);
    }
    if (!more) return false;
    if (*more == Extent()) return true;
    if (width_ != Extent() && wraps_ != step.wraps) return false;
    wraps_ = step.wraps;
    approximate_ = approximate_ || !exact;
    for (int axis = 0; axis < 3; ++axis) width_[axis] += (*more)[axis];
    return true;
  }

  Tiles uncut(Extent volume) const { return {volume, volume, width_, wraps_}; }
  bool approximate() const { return approximate_; }

 private:
  Extent width_;
  bool wraps_ = false;
  bool approximate_ = false;
};

class Planner {
 public:
  Planner(const Steps& steps, const Geometry& input, const Budget& budget)
      : steps_(steps), input_(input), budget_(budget), footprints_(footprints_of(steps, input)) {}

  // The longest pass that starts at this step.
  Pass pass_from(std::size_t first) const {
    std::optional<Pass> whole;
    for (std::size_t end = first + 1; end <= steps_.size(); ++end) {
      Pass pass = uncut(first, end);
      pass.memory = memory_for(pass);
      if (pass.memory > budget_.usable) break;
      whole = pass;
    }
    for (std::size_t end = steps_.size(); end > (whole ? whole->end : first); --end) {
      const auto pass = windowed(first, end);
      if (pass && fits(*pass) && (end == first + 1 || overhead(pass->tiles) < 2)) return *pass;
    }
    if (whole) return *whole;
    const auto smallest = footprints_[first].steps_alone > 0 && budget_.tiling == Tiling::exact
                              ? exchanged(first)
                              : windowed(first, first + 1);
    if (smallest && fits(*smallest)) return *smallest;
    refuse(first, smallest);
  }

 private:
  bool fits(const Pass& pass) const { return pass.memory <= budget_.usable; }

  Pass uncut(std::size_t first, std::size_t end) const {
    const Geometry& input = first == 0 ? input_ : footprints_[first - 1].output;
    return {first, end, input, footprints_[end - 1].output.shape.extent(),
            Tiles::whole(input.shape.extent())};
  }

  Bytes memory_for(const Pass& pass) const {
    const Extent window = pass.tiles.window();
    // Footprints leave out scratch space, and a plan of tiles that falls short is made again.
    Bytes total = float_volumes(window, window == pass.tiles.volume ? 0 : 1);
    Extent input = window;
    for (const Footprint& step :
         footprints_of(StepSpan(steps_).subspan(pass.first, pass.end - pass.first),
                       with_extent(pass.input, window))) {
      total = total + step.memory + float_volumes(input, step.item_inputs);
      input = step.output.shape.extent();
    }
    const Index pitch = round_up(window.x, budget_.device.kind == DeviceKind::cuda ? 128 : 16);
    return Bytes(
        static_cast<Index>(std::min(real(total.count()) * real(pitch) / real(window.x), 1e18)));
  }

  // With the largest tiles that fit, or else with the smallest that are worth the time.
  Pass cut_to_fit(Pass pass) const {
    constexpr double most_overhead = 64;
    // Below this size, more tiles do not help reading, computing and writing to overlap.
    constexpr Index ample = Index{1} << 27;
    pass.memory = memory_for(pass);
    double per_voxel = real(pass.memory.count()) / real(pass.tiles.window().count());
    bool fitted = false;
    while (const auto cut = cut_further(pass.tiles, budget_.chunk, fitted)) {
      if (overhead(*cut) > (fitted ? 1.2 : most_overhead)) break;
      pass.tiles = *cut;
      const Index voxels = cut->window().count();
      // A footprint can be slow to work out.
      if (!fitted && per_voxel * real(voxels) <= 1.2 * real(budget_.usable.count())) {
        pass.memory = memory_for(pass);
        per_voxel = real(pass.memory.count()) / real(voxels);
        fitted = fits(pass);
      }
      if (fitted && (voxels <= ample || pass.stride > 0)) break;
    }
    pass.memory = memory_for(pass);
    return pass;
  }

  std::optional<Pass> windowed(std::size_t first, std::size_t end) const {
    Halo halo;
    for (std::size_t i = first; i < end; ++i) {
      if (!halo.add(footprints_[i], budget_.tiling)) return std::nullopt;
    }
    Pass pass = uncut(first, end);
    pass.tiles = halo.uncut(pass.tiles.volume);
    pass.approximate = halo.approximate();
    return cut_to_fit(pass);
  }

  // More iterations between exchanges mean fewer transfers, but wider halos.
  std::optional<Pass> exchanged(std::size_t index) const {
    constexpr double transfers = 30;  // in iterations
    const Footprint& step = footprints_[index];
    if (!step.reach) return std::nullopt;
    std::optional<Pass> best;
    double least = INFINITY;
    for (Index stride = std::min<Index>(step.steps_alone, 256);; stride = divide_up(stride, 2)) {
      Pass pass = uncut(index, index + 1);
      pass.stride = stride;
      pass.tiles.wraps = step.wraps;
      // A runner may read one voxel further as it sets out.
      for (int axis = 0; axis < 3; ++axis) pass.tiles.halo[axis] = (*step.reach)[axis] * stride + 1;
      pass = cut_to_fit(pass);
      const double cost = real(divide_up(step.steps_alone, stride)) * overhead(pass.tiles) *
                          (real(stride) + transfers);
      if (fits(pass) && cost < least) {
        least = cost;
        best = pass;
      }
      if (stride == 1) return best.value_or(pass);
    }
  }

  [[noreturn]] void refuse(std::size_t index, const std::optional<Pass>& smallest) const {
    const bool cut = smallest && smallest->tiles.count() > 1;
    const Bytes needed = cut ? smallest->memory : memory_for(uncut(index, index + 1));
    const bool has_margin = !smallest && footprints_[index].margin;
    throw OutOfMemory(
        "not enough memory on {}: {} {} needs {}, and {} is available. Raise --memory if it is "
        "set{}{}, or work on a smaller part of the volume",
        budget_.device.id(), steps_[index].name,
        cut ? "even in tiles" : "cannot be tiled here, so it",
        needed > budget_.available ? "at least " + to_string(needed)
                                   : "more than " + to_string(budget_.available),
        to_string(budget_.available), has_margin ? ", accept --tiling independent" : "",
        budget_.device.kind == DeviceKind::cuda ? ", use --device cpu" : "");
  }

  const Steps& steps_;
  const Geometry& input_;
  const Budget& budget_;
  std::vector<Footprint> footprints_;
};

}  // namespace

Plan make_plan(const Steps& steps, const Geometry& input, const Budget& budget) {
  const Planner planner(steps, input, budget);
  Plan plan{planner.pass_from(0)};
  while (plan.back().end < steps.size()) plan.push_back(planner.pass_from(plan.back().end));
  return plan;
}

Geometry output_geometry(const Steps& steps, const Geometry& input) {
  return footprints_of(steps, input).back().output;
}

Index channels_together(const Steps& steps, const Geometry& input) {
  const auto joins = [](const Footprint& step) { return step.item_inputs > 1; };
  return input.shape.c > 1 && std::ranges::any_of(footprints_of(steps, input), joins)
             ? input.shape.c
             : 1;
}

Tiles shares_of(const Steps& steps, const Geometry& input, Extent chunk, Index count) {
  Halo halo;
  for (const Footprint& step : footprints_of(steps, input)) {
    if (!halo.add(step, Tiling::exact)) return Tiles::whole(input.shape.extent());
  }
  Tiles tiles = halo.uncut(input.shape.extent());
  while (tiles.count() < count) {
    const auto cut = cut_further(tiles, chunk, true);
    if (!cut || overhead(*cut) > 2) break;
    tiles = *cut;
  }
  return tiles;
}

Geometry with_extent(Geometry geometry, Extent extent) {
  geometry.shape = Shape::of(extent, geometry.shape.c, geometry.shape.t);
  return geometry;
}

}  // namespace voxmill::internal::exec
