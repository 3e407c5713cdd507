#include "ops/align/shift_search.hpp"

#include <algorithm>
#include <cmath>

#include "backend/loops.hpp"

namespace voxmill::internal::ops {
namespace {

constexpr double largest_grid = 1 << 22;
constexpr double least_overlap = 0.1;

Scale cover_of(const LevelPlan& plan) {
  const WorldMap to_samples = plan.samples.to_world.inverse().after(plan.moving.to_world);
  Scale cover{{}, plan.samples.to_world};
  WorldVector corner = to_samples.offset;
  for (int axis = 0; axis < 3; ++axis) {
    double span = 0;
    for (int from = 0; from < 3; ++from) {
      const double travel = to_samples.rows.at(2 - axis).at(2 - from) *
                            static_cast<double>(plan.moving.extent[from] - 1);
      corner.at(2 - axis) += std::min(travel, 0.0);
      span += std::abs(travel);
    }
    cover.extent[axis] = std::llround(std::min(span, 1e6)) + 1;
  }
  cover.to_world.offset = plan.samples.to_world(corner);
  return cover;
}

std::optional<Extent> grid_for(Extent samples, Extent cover) {
  Extent grid;
  for (int axis = 0; axis < 3; ++axis)
    grid[axis] =
        fast_length_from(std::max<Index>(samples[axis] + cover[axis] - 1, axis == 2 ? 2 : 1));
  const double count = static_cast<double>(grid.rows()) * static_cast<double>(grid.x);
  return count <= largest_grid ? std::optional(grid) : std::nullopt;
}

}  // namespace

Bytes ShiftSearch::memory_for(const LevelPlan& plan) {
  const Extent cover = cover_of(plan).extent;
  const auto grid = grid_for(plan.samples.extent, cover);
  return grid ? float_volumes(*grid, 9) + float_volumes(cover, 1) : Bytes();
}

ShiftSearch::ShiftSearch(Device& device, const LevelPlan& plan)
    : device_(&device), cover_(cover_of(plan)) {
  const auto grid = grid_for(plan.samples.extent, cover_.extent);
  if (!grid) return;
  convolver_ = device.make_convolver({*grid});
  spectrum_ = convolver_->make_spectrum();
  moving_ = device.allocate(cover_.extent, Bytes(16));
  powers_ = device.allocate(*grid, Bytes(16));
  while (sums_.size() < 6) sums_.push_back(device.allocate(*grid, Bytes(16)));
}

std::optional<WorldMap> ShiftSearch::best(const Level& level, Feature feature) {
  if (!convolver_) return std::nullopt;
  sample(*device_, *level.texture, moving_.field(), level.look({}, cover_.to_world));
  // The sums of each side's powers.
  std::array<std::array<double, 3>, 2> totals{};
  const auto power_of = [&](int side, int power) {
    const ConstField samples = side == 0 ? level.values : moving_;
    const Field field = powers_.field().crop({{}, samples.extent});
    generate(*device_, field, FeaturePower{samples, feature, power});
    totals.at(side).at(power) = summarise(*device_, field).sum();
    return field;
  };
  JudgeShifts judge{};
  for (int own = 0; own < 3; ++own) {
    convolver_->transform(power_of(0, own), spectrum_);
    for (int other = 0; own + other < 3; ++other) {
      const int place = (own + other) * (own + other + 1) / 2 + other;
      convolver_->convolve(power_of(1, other), spectrum_, Direction::adjoint, sums_[place]);
      judge.sums[place] = sums_[place];
    }
  }
  judge.least_count =
      static_cast<float>(std::max(least_overlap * std::min(totals[0][0], totals[1][0]), 16.0));
  judge.least_a = static_cast<float>(1e-4 * totals[0][2]);
  judge.least_b = static_cast<float>(1e-4 * totals[1][2]);
  const Extent grid = powers_.extent();
  const auto [evidence, place] = reduce(*device_, grid, judge);
  if (evidence == 0) return std::nullopt;
  const Point index{place / grid.x / grid.y, place / grid.x % grid.y, place % grid.x};
  const auto shift = [&](int axis) {
    return static_cast<double>(index[axis] - (index[axis] < cover_.extent[axis] ? 0 : grid[axis]));
  };
  WorldMap map{.offset = cover_.to_world({shift(2), shift(1), shift(0)})};
  for (std::size_t i = 0; i < 3; ++i) map.offset.at(i) -= level.samples.to_world.offset.at(i);
  return map;
}

}  // namespace voxmill::internal::ops
