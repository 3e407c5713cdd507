#include "reference/filters.hpp"

#include <algorithm>
#include <cmath>

#include "reference/convolution.hpp"

namespace reference {

namespace {

// What the taps give at 0, when they are convolved with x to this power.
double response(const std::vector<double>& taps, int power) {
  const Int radius = std::ssize(taps) / 2;
  double sum = 0;
  for (Int x = -radius; x <= radius; ++x) sum += taps[radius - x] * std::pow(x, power);
  return sum;
}

// The bell times the polynomial that gives 0 on lower powers of x, and the right answer on x^order.
std::vector<double> gaussian_taps(double sigma, Int order) {
  const auto radius = static_cast<int>(std::floor(4 * sigma + 0.5));
  if (radius == 0) return std::vector<std::vector<double>>{{1}, {0.5, 0, -0.5}, {1, -2, 1}}[order];
  std::vector<double> bell;
  std::vector<double> taps;
  for (int x = -radius; x <= radius; ++x) {
    bell.push_back(std::exp(-x * x / (2 * sigma * sigma)));
    taps.push_back(bell.back() * std::pow(x, order));
  }
  const double leak = order == 2 ? response(taps, 0) / response(bell, 0) : 0;
  for (std::size_t i = 0; i < taps.size(); ++i) taps[i] -= leak * bell[i];
  const double scale = (order == 2 ? 2 : 1) / response(taps, static_cast<int>(order));
  for (double& tap : taps) tap *= scale;
  return taps;
}

}  // namespace

Grid gaussian(const Grid& image, Real3 sigma, const std::string& boundary, Int3 order) {
  Grid result = image;
  for (int axis = 0; axis < 3; ++axis) {
    if (image.size[axis] == 1 && order[axis] > 0) return Grid(image.size);
    if (image.size[axis] > 1)
      result = convolve(result, line(axis, gaussian_taps(sigma[axis], order[axis])), boundary);
  }
  return result;
}

Grid rank_filter(const Grid& image, Int3 size, double fraction, const std::string& boundary) {
  for (int axis = 0; axis < 3; ++axis) {
    if (image.size[axis] == 1) size[axis] = 1;
  }
  return tabulate(image.size, [&](Int3 p) {
    std::vector<double> box = tabulate(size, [&](Int3 q) {
                                for (int axis = 0; axis < 3; ++axis)
                                  q[axis] += p[axis] - size[axis] / 2;
                                return image.extended(q, boundary);
                              }).values;
    std::ranges::sort(box);
    const auto rank = static_cast<std::size_t>(fraction * static_cast<double>(box.size()));
    return box[std::min(rank, box.size() - 1)];
  });
}

}  // namespace reference
