#include "ops/align/aligner.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "backend/loops.hpp"

namespace voxmill::internal::ops {
namespace {

constexpr Index largest_judged = Index{1} << 17;

std::size_t judged_among(const std::vector<LevelPlan>& plans) {
  const auto found = std::ranges::find_if(
      plans, [](const LevelPlan& plan) { return plan.fixed.extent.count() <= largest_judged; });
  return std::min<std::size_t>(found - plans.begin(), plans.size() - 1);
}

std::vector<std::size_t> searched_among(const std::vector<LevelPlan>& plans) {
  std::vector levels{plans.size() - 1};
  if (judged_among(plans) < levels[0]) levels.push_back(judged_among(plans));
  return levels;
}

// Lays the middles on each other, with a turn about an axis of the fixed volume.
WorldMap centred(const Level& level, int axis, double degrees) {
  WorldVector along{};
  along.at(axis) = std::sin(degrees * std::numbers::pi / 360) / level.fixed.spacing(2 - axis);
  const auto [x, y, z] = level.fixed.to_world.turned(along);
  WorldMap map = WorldMap::turning({std::cos(degrees * std::numbers::pi / 360), x, y, z});
  const WorldVector turned = map(level.fixed.centre());
  for (std::size_t i = 0; i < 3; ++i) map.offset.at(i) = level.moving.centre().at(i) - turned.at(i);
  return map;
}

}  // namespace

std::vector<LevelPlan> AlignmentSetup::levels() const {
  return plan_levels(fixed, moving, Index{1} << (model == Model::deformable ? 21 : 18));
}

Bytes AlignmentSetup::memory() const {
  const std::vector<LevelPlan> plans = levels();
  Bytes total = Pyramid::memory_for(plans, has_mask);
  for (const std::size_t level : searched_among(plans))
    total = total + ShiftSearch::memory_for(plans[level]);
  return total +
         (model == Model::deformable ? Deformation::memory_for(fixed, smoothness) : Bytes());
}

Aligner::Aligner(Device& device, const AlignmentSetup& setup)
    : Aligner(device, setup, setup.levels()) {}

Aligner::Aligner(Device& device, const AlignmentSetup& setup, const std::vector<LevelPlan>& plans)
    : device_(device),
      model_(setup.model),
      pyramid_(device, plans, setup.has_mask),
      judged_(judged_among(plans)),
      coarsest_(plans.size() - 1),
      contrast_(device),
      fit_(device, plans) {
  for (const std::size_t level : searched_among(plans))
    searches_.emplace_back(device, plans[level]);
  if (model_ == Model::deformable) deformation_.emplace(device, setup.fixed, setup.smoothness);
}

void Aligner::reset() {
  if (deformation_) deformation_->reset();
  is_deformed_ = false;
  starts_ = 0;
  map_ = best_map_ = {};
  best_match_ = {};
}

void Aligner::start(ConstField fixed, ConstField moving, ConstField mask) {
  reset();
  pyramid_.load(fixed, moving, mask);
  // A deformation needs the gentle slopes too, where a tissue has no others.
  for (const Level& level : pyramid_.levels) {
    if (!deformation_) contrast_.prepare(level);
  }
  take_next_start();
}

void Aligner::run(ConstField fixed, ConstField moving, Monitor& monitor) {
  for (start(fixed, moving); !done(); step()) monitor.throw_if_cancelled();
}

void Aligner::enter(Phase phase, std::size_t level) {
  phase_ = phase;
  level_ = level;
  iteration_ = 0;
  fit_.forget();
}

// Where the files put the volumes, what searches find, and then turns, the smallest first.
bool Aligner::take_next_start() {
  constexpr std::array turns{40.0, -40.0, 90.0, -90.0, 180.0};
  const Level& coarse = pyramid_.levels[coarsest_];
  for (std::optional<WorldMap> start; true;) {
    std::size_t number = starts_++;
    std::size_t level = coarsest_;
    if (number == 0) {
      start = WorldMap();
    } else if (--number < 2 * searches_.size()) {
      if (number >= 2) level = judged_;
      const std::array features{Feature::value, Feature::edge, Feature::detail, Feature::edge};
      start = searches_[number / 2].best(pyramid_.levels[level], features.at(number));
    } else if (number -= 2 * searches_.size(); number == 0) {
      start = centred(coarse, 0, 0);
    } else if (--number < 3 * turns.size() && model_ != Model::translation &&
               best_match_.quality < 0.6) {
      start = centred(coarse, static_cast<int>(2 - number % 3), turns.at(number / 3));
    } else {
      return false;
    }
    if (!start) continue;
    map_ = *start;
    enter(Phase::trying, level);
    return true;
  }
}

void Aligner::look(const Level& level) {
  Look rule = level.look(map_, level.samples.to_world);
  if (is_deformed_ && deformation_) deformation_->add_to(rule, level);
  sample(device_, *level.texture, level.moved.field(), rule);
}

void Aligner::step() {
  const Level& level = pyramid_.levels[level_];
  look(level);
  const std::optional<Pulls> pulls = contrast_.learn(level);
  double moved = 0;
  double enough = phase_ == Phase::refining && level_ == 0 ? 0.003 : 0.02;
  int most = phase_ == Phase::trying && level_ == coarsest_ ? 30 : 15;
  if (pulls && phase_ == Phase::deforming && deformation_) {
    moved = deformation_->step(level, *pulls);
    most = 12;
  } else if (pulls) {
    // From afar, more freedom would only be used to match the wrong things.
    const bool is_far = phase_ == Phase::trying && level_ == coarsest_ && iteration_ < 15;
    const Model model = is_far ? std::min(model_, Model::rigid) : model_;
    moved = fit_.step(level, *pulls, model, map_);
    if (model != model_ && moved < enough) {
      iteration_ = 15;
      moved = 1;
    }
  }
  if (++iteration_ >= most || moved < enough) leave_level();
}

void Aligner::leave_level() {
  if (level_ > (phase_ == Phase::trying ? judged_ : 0)) {
    enter(phase_, level_ - 1);
    return;
  }
  if (phase_ != Phase::trying) {
    phase_ = Phase::done;
    return;
  }
  const Match found = match();
  // Where the files put the volumes wins a near tie.
  if (found.evidence() > 1.02 * best_match_.evidence()) {
    best_map_ = map_;
    best_match_ = found;
  }
  if (!best_match_.convinces() && take_next_start()) return;
  map_ = best_map_;
  is_deformed_ = deformation_.has_value();
  is_deformed_ ? enter(Phase::deforming, coarsest_)
               : enter(Phase::refining, judged_ > 0 ? judged_ - 1 : 0);
}

Mapping Aligner::mapping() const {
  return deformation_ ? Mapping{{}, deformation_->followed_by(map_)} : Mapping{map_};
}

Match Aligner::match() {
  const Level& level = pyramid_.levels[judged_];
  look(level);
  const std::optional<Pulls> pulls = contrast_.learn(level);
  Match found = pulls ? match_at(device_, level, pulls->moved) : Match();
  found.is_deformed = is_deformed_;
  return found;
}

Box middle_that_fits(const Geometry& geometry, Model model, Bytes room) {
  const Extent whole = geometry.shape.extent();
  for (Extent part = whole;;) {
    const Geometry grid = with_extent(geometry, part);
    const Bytes needed = AlignmentSetup{grid, grid, model}.memory() + float_volumes(part, 2);
    Index& longest = part[std::ranges::max({0, 1, 2}, {}, [&](int axis) { return part[axis]; })];
    if (needed * 3 <= room * 2 || longest <= 32)
      return {{(whole.z - part.z) / 2, (whole.y - part.y) / 2, (whole.x - part.x) / 2}, part};
    longest = longest * 3 / 4;
  }
}

Geometry cropped(const Geometry& geometry, const Box& box) {
  Geometry part = with_extent(geometry, box.extent);
  const auto [z, y, x] = box.corner;
  part.origin = geometry.world_position(
      {static_cast<double>(z), static_cast<double>(y), static_cast<double>(x)});
  return part;
}

PerAxis<double> shift_of(const WorldMap& map, const Geometry& fixed) {
  const Scale grid{fixed.shape.extent(), WorldMap::of_grid(fixed)};
  const WorldVector from = grid.to_world.inverse()(grid.centre());
  const WorldVector to = grid.to_world.inverse()(map(grid.centre()));
  return {to[2] - from[2], to[1] - from[1], to[0] - from[0]};
}

void require_affine_series(const Transform& transform, Index count, std::string_view of_what) {
  if (std::ssize(transform.series) != count) {
    throw Error(
        "--transform holds {} transforms, and the input has {} {}. Give one that was saved from a "
        "volume like it",
        transform.series.size(), count, of_what);
  }
  if (std::ranges::any_of(transform.series,
                          [](const Mapping& one) { return one.warp.has_value(); }))
    throw Error("--transform must be affine here. Save it as .tfm");
}

void warn_if_poor(const Match& match, std::string_view what, Monitor& monitor) {
  if (!match.is_poor()) return;
  monitor.warning(
      fmt::format("{} is a poor match ({:.2f} of 1, over {:.0f}% of the smaller volume), and may "
                  "be wrong. Look "
                  "at the result, and check that both show the same thing at the right voxel size",
                  what, match.quality, 100 * match.overlap));
}

}  // namespace voxmill::internal::ops
