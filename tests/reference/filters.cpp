#include "reference/filters.hpp"

#include <algorithm>
#include <cmath>

#include "reference/convolution.hpp"

namespace reference {

Grid gaussian(const Grid& image, Real3 sigma, const std::string& boundary, Int3 order) {
  Grid result = image;
  for (int axis = 0; axis < 3; ++axis) {
    if (image.size[axis] == 1 && order[axis] > 0) return Grid(image.size);
    if (image.size[axis] == 1 || sigma[axis] == 0) continue;
    const double variance = sigma[axis] * sigma[axis];
    const auto radius = static_cast<int>(std::floor(4 * sigma[axis] + 0.5));
    std::vector<double> taps;
    double total = 0;
    for (int x = -radius; x <= radius; ++x) {
      const double bell = std::exp(-x * x / (2 * variance));
      const Real3 factors{1, -x / variance, (x * x - variance) / (variance * variance)};
      taps.push_back(bell * factors.at(order[axis]));
      total += bell;
    }
    for (double& tap : taps) tap /= total;
    result = convolve(result, line(axis, taps), boundary);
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
