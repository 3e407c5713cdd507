#include "ops/align/placement.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace voxmill::internal::ops {
namespace {

// In voxels.
constexpr double largest_disagreement = 2;

double dot(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// Least squares by conjugate gradients, which from zero find the shortest solution.
std::vector<double> least_squares(std::size_t tiles, const std::vector<Seam>& seams, int axis) {
  const auto pulled = [&](const auto& stretch) {
    std::vector<double> forces(tiles);
    for (const Seam& seam : seams) {
      const double force = seam.quality * seam.quality * stretch(seam);
      forces[seam.second] += force;
      forces[seam.first] -= force;
    }
    return forces;
  };
  std::vector<double> shifts(tiles);
  std::vector<double> residual = pulled([axis](const Seam& seam) { return seam.shift[axis]; });
  std::vector<double> direction = residual;
  double size = dot(residual, residual);
  for (std::size_t iteration = 0; iteration < 4 * tiles && size > 1e-12; ++iteration) {
    const std::vector<double> resisted =
        pulled([&](const Seam& seam) { return direction[seam.second] - direction[seam.first]; });
    const double step = size / dot(direction, resisted);
    for (std::size_t i = 0; i < tiles; ++i) {
      shifts[i] += step * direction[i];
      residual[i] -= step * resisted[i];
    }
    const double before = std::exchange(size, dot(residual, residual));
    for (std::size_t i = 0; i < tiles; ++i)
      direction[i] = residual[i] + size / before * direction[i];
  }
  return shifts;
}

}  // namespace

std::vector<PerAxis<double>> agreed_shifts(std::size_t tiles, std::vector<Seam>& seams) {
  std::vector<PerAxis<double>> shifts(tiles);
  while (true) {
    for (int axis = 0; axis < 3; ++axis) {
      for (std::size_t i = 0; const double shift : least_squares(tiles, seams, axis))
        shifts[i++][axis] = shift;
    }
    const auto error = [&](const Seam& seam) {
      const auto along = [&](int axis) {
        return shifts[seam.second][axis] - shifts[seam.first][axis] - seam.shift[axis];
      };
      return std::hypot(along(0), along(1), along(2));
    };
    const auto worst = std::ranges::max_element(seams, {}, error);
    if (worst == seams.end() || error(*worst) <= largest_disagreement) return shifts;
    seams.erase(worst);
  }
}

}  // namespace voxmill::internal::ops
