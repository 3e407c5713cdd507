#include "ops/align/linear_fit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backend/loops.hpp"
#include "kernels/cholesky.hpp"
#include "ops/grid/resampler.hpp"

namespace voxmill::internal::ops {
namespace {

// An affine displacement of the samples: for each of z, y and x, its factors of z, y, x and 1.
constexpr int unknowns = 12;
using Motion = std::array<double, unknowns>;

struct Quadratic {
  Motion force{};
  std::array<Motion, unknowns> stiffness{};
};

int longest_axis(Extent sides) {
  return std::ranges::max({2, 1, 0}, {}, [&](int axis) { return sides[axis]; });
}

Index lines_in(Extent sides) { return sides.count() / sides[longest_axis(sides)]; }

// Positions count from the middle of the samples.
Quadratic quadratic_of(const SumLines& rule, std::span<const LineMoments> lines) {
  const Extent sides = rule.pulls.fixed.extent;
  std::array<std::array<std::array<double, 9>, 4>, 4> sums{};
  for (Index line = 0; line < std::ssize(lines); ++line) {
    const Point start = rule.start_of(line);
    std::array<double, 4> factor{1, 1, 1, 1};
    for (int axis = 0; axis < 3; ++axis) {
      if (axis != rule.along)
        factor[axis] = static_cast<double>(2 * start[axis] - sides[axis] + 1) / 2;
    }
    for (int a = 0; a < 4; ++a) {
      for (int b = a; b < 4; ++b) {
        const Pull& pull =
            lines[line].of_power[(a == rule.along ? 1 : 0) + (b == rule.along ? 1 : 0)];
        const double times = factor[a] * factor[b];
        for (int k = 0; k < 6; ++k) sums[a][b][k] += times * pull.stiffness[k];
        for (int k = 0; k < 3; ++k) sums[a][b][6 + k] += times * pull.force[k];
      }
    }
  }
  Quadratic all;
  for (int i = 0; i < unknowns; ++i) {
    all.force[i] = sums[i % 4][3][6 + i / 4];
    for (int j = 0; j < unknowns; ++j) {
      const int row = std::max(i, j) / 4;
      all.stiffness[i][j] = sums[std::min(i % 4, j % 4)][std::max(i % 4, j % 4)]
                                [row * (row + 1) / 2 + std::min(i, j) / 4];
    }
  }
  return all;
}

// The displacement of the world about the middle, for parameters that are all lengths: the shift,
// and then the turns or the matrix, as they act at `radius`.
WorldMap displacement(std::span<const double> parameters, double radius) {
  WorldMap map{{}, {parameters[0], parameters[1], parameters[2]}};
  for (std::size_t i = 0; i < 3; ++i) {
    if (parameters.size() == 6) {
      map.rows[(i + 2) % 3][(i + 1) % 3] = parameters[3 + i] / radius;
      map.rows[(i + 1) % 3][(i + 2) % 3] = -parameters[3 + i] / radius;
    }
    for (std::size_t j = 0; j < 3 && parameters.size() == unknowns; ++j)
      map.rows[i][j] = parameters[3 + 3 * i + j] / radius;
  }
  return map;
}

// A turn stays exactly one.
WorldMap map_of(std::span<const double> parameters, double radius) {
  WorldMap map = displacement(parameters, radius);
  for (std::size_t i = 0; i < 3; ++i) map.rows[i][i] += 1;
  if (parameters.size() == 6)
    map.rows = WorldMap::turning({2 * radius, parameters[3], parameters[4], parameters[5]}).rows;
  return map;
}

double inner(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// The parameters that the pulls ask for; none if there are no pulls.
std::vector<double> solved(const Quadratic& all, const Scale& samples, int count, double radius) {
  const WorldMap axes{samples.to_world.rows};
  std::vector<Motion> motions(count);
  for (int k = 0; k < count; ++k) {
    std::vector<double> alone(count);
    alone[k] = 1;
    const auto [matrix, offset] =
        in_voxel_order(axes.inverse().after(displacement(alone, radius).after(axes)));
    for (int i = 0; i < unknowns; ++i)
      motions[k][i] = i % 4 < 3 ? matrix[i / 4][i % 4] : offset[i / 4];
  }
  double matrix[unknowns][unknowns];
  double vector[unknowns];
  double trace = 0;
  for (int k = 0; k < count; ++k) {
    Motion resisted;
    for (int i = 0; i < unknowns; ++i) resisted[i] = inner(all.stiffness[i], motions[k]);
    for (int j = 0; j <= k; ++j) matrix[k][j] = inner(resisted, motions[j]);
    vector[k] = inner(all.force, motions[k]);
    trace += matrix[k][k];
  }
  // What the volumes leave open, such as leaving a single plane, then stays as it is.
  for (int k = 0; k < count; ++k) matrix[k][k] += 1e-6 * trace;
  if (!solve_symmetric(matrix, vector, count)) return {};
  return {vector, vector + count};
}

}  // namespace

LinearFit::LinearFit(Device& device, const std::vector<LevelPlan>& plans) : device_(device) {
  Index most = 0;
  for (const LevelPlan& plan : plans) most = std::max(most, lines_in(plan.samples.extent));
  lines_ = {device, most};
}

double LinearFit::step(const Level& level, const Pulls& pulls, Model model, WorldMap& map) {
  const Scale& samples = level.samples;
  const SumLines rule{pulls, longest_axis(samples.extent), lines_.data()};
  for_each(device_, lines_in(samples.extent), rule);
  double radius = 0;
  for (int axis = 0; axis < 3; ++axis)
    radius =
        std::hypot(radius, static_cast<double>(samples.extent[axis]) * samples.spacing(axis) / 4);
  const int count = std::array{3, 6, unknowns, unknowns}.at(static_cast<std::size_t>(model));
  std::vector<double> step =
      solved(quadratic_of(rule, lines_.read(lines_in(samples.extent))), samples, count, radius);
  const double length = std::sqrt(inner(step, step));
  if (!(length > 0)) return 0;
  // Noise in the slopes makes every step too short. How much of the last one is still asked for
  // shows by how much.
  const double left =
      previous_.size() == step.size() ? inner(step, previous_) / inner(previous_, previous_) : NAN;
  gain_ = std::isnan(left) ? 1 : std::clamp(gain_ / std::max(1 - left, 0.5), 0.25, 8.0);
  gain_ = std::min(gain_, 1.5 * level.size / length);
  previous_ = step;
  for (double& parameter : step) parameter *= gain_;
  const WorldMap next = map.after(map_of(step, radius).about(samples.centre()));
  // Beyond these, a map is collapsing onto something that it cannot match.
  if (!(next.determinant() > 0.1 && next.determinant() < 10)) return 0;
  map = next;
  return gain_ * length / level.size;
}

}  // namespace voxmill::internal::ops
