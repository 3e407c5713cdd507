#include "ops/align/pyramid.hpp"

#include <algorithm>
#include <cmath>

#include "backend/loops.hpp"
#include "ops/grid/resampler.hpp"

namespace voxmill::internal::ops {
namespace {

// In voxels. It hides noise, and the errors of linear interpolation.
constexpr double least_blur = 0.75;
// More would blend unlike tissues, to values that follow from no contrast.
constexpr double finest_blur = 0.5;
constexpr Index shortest_halved = 12;
constexpr Index largest_level = Index{1} << 23;
constexpr Index smallest_level = 6000;

double finest_spacing(const Scale& scale) {
  double finest = HUGE_VAL;
  for (int axis = 0; axis < 3; ++axis) {
    if (scale.extent[axis] > 1) finest = std::min(finest, scale.spacing(axis));
  }
  return finest < HUGE_VAL ? finest : scale.spacing(2);
}

void thin_out(Scale& scale, int axis, Index step) {
  scale.extent[axis] = divide_up(scale.extent[axis], step);
  scale.blur[axis] /= static_cast<double>(step);
  for (WorldVector& row : scale.to_world.rows) row.at(2 - axis) *= static_cast<double>(step);
}

// With voxels of about `size`, as far as its sides allow.
Scale coarsened(Scale scale, double size, double blur) {
  scale.passes.clear();
  for (int axis = 0; axis < 3; ++axis) {
    const auto halves = [&](int times) {
      return scale.extent[axis] >= shortest_halved * times &&
             scale.spacing(axis) * 1.4 * times <= size;
    };
    for (bool is_last = scale.extent[axis] == 1; !is_last;) {
      const int step = halves(1) ? 2 : 1;
      is_last = !halves(2);
      const double wanted = std::max(step > 1 ? least_blur * step : blur,
                                     is_last ? blur * size / scale.spacing(axis) : 0);
      const double had = scale.blur[axis];
      const double added = std::min(std::sqrt(std::max(wanted * wanted - had * had, 0.0)), 1.8);
      if (step == 1 && added < 0.3) break;
      scale.blur[axis] = std::hypot(had, added);
      thin_out(scale, axis, step);
      scale.passes.push_back({axis, step, added, scale.extent});
    }
  }
  return scale;
}

Index largest_pass(const std::vector<LevelPlan>& plans, bool has_mask) {
  Index most = has_mask ? plans[0].whole.count() : 1;
  for (const LevelPlan& plan : plans) {
    for (const Scale* scale : {&plan.fixed, &plan.moving}) {
      for (const Scale::Pass& pass : scale->passes) most = std::max(most, pass.result.count());
    }
  }
  return most;
}

// A few bright voxels, such as metal or a hot pixel, must not squeeze the rest into one bin.
ValueWindow window_of(Device& device, ConstField image) {
  constexpr double deviations = 8;
  // Every second row is plenty.
  if (image.extent.count() > 1 << 16 && image.extent.y > 1) {
    image.extent.y /= 2;
    image.row_stride *= 2;
  }
  const Moments all = reduce(device, image.extent, Deviations{image, {}, 0});
  const double mean = all.sum / static_cast<double>(all.count);
  const double spread =
      deviations *
      std::sqrt(std::max(all.squares / static_cast<double>(all.count) - mean * mean, 0.0));
  const double low = std::max(all.min, mean - spread);
  const double range = std::min(all.max, mean + spread) - low;
  const bool is_flat = !(range > 1e-5 * std::abs(mean) && range > 1e-37);
  return {static_cast<float>(low), is_flat ? 0 : static_cast<float>(1 / range)};
}

template <int Axis>
void shrink(Device& device, ConstField source, Field target, const Scale::Pass& pass) {
  Shrink<Axis> rule{source, pass.step, {}};
  double sum = -1;
  for (int i = 0; float& weight : rule.weights) {
    weight = static_cast<float>(std::exp(-0.5 * std::pow(i++ / std::max(pass.sigma, 0.01), 2)));
    sum += 2 * weight;
  }
  for (float& weight : rule.weights) weight = static_cast<float>(weight / sum);
  generate(device, target, rule);
}

}  // namespace

double Scale::spacing(int axis) const {
  const auto& [a, b, c] = to_world.rows;
  return std::hypot(a.at(2 - axis), b.at(2 - axis), c.at(2 - axis));
}

Point Scale::margin() const {
  const auto of = [](Index length) { return std::min<Index>((length - 1) / 10, 2); };
  return {of(extent.z), of(extent.y), of(extent.x)};
}

WorldVector Scale::centre() const {
  const auto middle = [](Index length) { return static_cast<double>(length - 1) / 2; };
  return to_world({middle(extent.x), middle(extent.y), middle(extent.z)});
}

std::vector<LevelPlan> plan_levels(const Geometry& fixed, const Geometry& moving,
                                   Index most_samples) {
  LevelPlan level{.fixed = {fixed.shape.extent(), WorldMap::of_grid(fixed)},
                  .moving = {moving.shape.extent(), WorldMap::of_grid(moving, fixed.unit)},
                  .whole = fixed.shape.extent()};
  std::vector<LevelPlan> levels;
  const auto is_longest = [](const Scale& scale) {
    return std::max({scale.extent.z, scale.extent.y, scale.extent.x}) < shortest_halved;
  };
  for (double size = std::max(finest_spacing(level.fixed), finest_spacing(level.moving));;
       size *= 2) {
    const double blur = levels.empty() ? finest_blur : least_blur;
    const Scale own = coarsened(level.fixed, size, blur);
    const Scale other = coarsened(level.moving, size, blur);
    const auto [fewer, more] = std::minmax({own.extent.count(), other.extent.count()});
    if (more > largest_level) continue;
    level = {own, other, own, {1, 1, 1}, size, level.whole};
    while (level.samples.extent.count() > most_samples) {
      const auto gap = [&](int axis) {
        return level.samples.extent[axis] < shortest_halved ? HUGE_VAL
                                                            : level.samples.spacing(axis);
      };
      ++level.stride[std::ranges::min({0, 1, 2}, {}, gap)];
      level.samples = own;
      for (int axis = 0; axis < 3; ++axis) thin_out(level.samples, axis, level.stride[axis]);
    }
    levels.push_back(level);
    if (fewer <= smallest_level || is_longest(own) || is_longest(other)) return levels;
  }
}

Look Level::look(const WorldMap& map, const WorldMap& grid) const {
  const VoxelMap voxels = in_voxel_order(moving.to_world.inverse().after(map.after(grid)));
  Look rule{.window = window};
  for (int axis = 0; axis < 3; ++axis) {
    for (int from = 0; from < 3; ++from)
      rule.matrix[axis][from] = static_cast<float>(voxels.matrix[axis][from]);
    rule.offset[axis] = static_cast<float>(voxels.offset[axis]);
    // Off the voxels, so that a sample which lies on one does not come and go.
    rule.low[axis] = static_cast<float>(moving.margin()[axis]) - 0.45F;
    rule.high[axis] = static_cast<float>(moving.extent[axis] - 1) - rule.low[axis];
  }
  return rule;
}

Pyramid::Pyramid(Device& device, const std::vector<LevelPlan>& plans, bool has_mask)
    : device_(device) {
  for (List<float>& list : scratch_) list = {device, largest_pass(plans, has_mask)};
  for (const LevelPlan& plan : plans) {
    const Extent samples = plan.samples.extent;
    const auto dense = [&] { return device.allocate(samples, Bytes(16)); };
    levels.push_back({plan,
                      dense(),
                      {dense(), dense(), dense()},
                      device.make_texture<float>(plan.moving.extent),
                      {},
                      dense(),
                      dense()});
  }
}

Bytes Pyramid::memory_for(const std::vector<LevelPlan>& plans, bool has_mask) {
  Bytes total = List<float>::memory_for(largest_pass(plans, has_mask)) * 2;
  for (const LevelPlan& plan : plans)
    total = total + float_volumes(plan.samples.extent, 6) + float_volumes(plan.moving.extent, 1);
  return total;
}

Field Pyramid::spare(ConstField in_use, Extent extent) const {
  return {scratch_.at(in_use.data == scratch_[0].data() ? 1 : 0).data(), extent, extent.x,
          extent.x * extent.y};
}

ConstField Pyramid::made(ConstField before, const Scale& scale) const {
  for (const Scale::Pass& pass : scale.passes) {
    const Field next = spare(before, pass.result);
    std::array{shrink<0>, shrink<1>, shrink<2>}.at(pass.axis)(device_, before, next, pass);
    before = next;
  }
  return before;
}

void Pyramid::load(ConstField fixed, ConstField moving, ConstField mask) {
  const bool is_masked = mask.data != nullptr;
  if (is_masked) {
    const Field ones = spare(mask, mask.extent);
    generate(device_, ones, TakeMask{mask, {1, 1, 1}, true});
    mask = ones;
    for (const Level& level : levels) {
      mask = made(mask, level.fixed);
      generate(device_, level.values.field(), TakeMask{mask, level.stride, false});
    }
  }
  for (const Level& level : levels) {
    fixed = made(fixed, level.fixed);
    for_each(device_, level.samples.extent.rows(),
             TakeSamples{fixed, window_of(device_, fixed), level.stride, level.fixed.margin(),
                         is_masked, level.values, level.slopes.field()});
  }
  for (Level& level : levels) {
    moving = made(moving, level.moving);
    level.window = window_of(device_, moving);
    level.texture->load(moving);
  }
}

}  // namespace voxmill::internal::ops
