#include "ops/filters/gaussian_kernel.hpp"

#include <cmath>
#include <numeric>

namespace voxmill::internal::ops {

GaussianKernel::GaussianKernel(const Lengths& sigma, const Geometry& input, std::string_view flag)
    : sigma_(sigma.in_voxels(input, flag)) {
  constexpr double widest = 100'000;
  for (int axis = 0; axis < 3; ++axis) {
    if (input.shape.extent()[axis] == 1) sigma_[axis] = 0;
    if (sigma_[axis] > widest) {
      throw UsageError("--{} comes to {:.6g} voxels, and the most is {}. Check its unit", flag,
                       sigma_[axis], widest);
    }
  }
}

Extent GaussianKernel::reach() const {
  return {std::lround(4 * sigma_.z), std::lround(4 * sigma_.y), std::lround(4 * sigma_.x)};
}

SeparableKernel GaussianKernel::taps() const {
  SeparableKernel kernel;
  for (int axis = 0; axis < 3; ++axis) {
    const Index radius = reach()[axis];
    std::vector<double>& weights = kernel[axis];
    for (Index i = -radius; i <= radius; ++i) {
      const double distance = i == 0 ? 0 : static_cast<double>(i) / sigma_[axis];
      weights.push_back(std::exp(-0.5 * distance * distance));
    }
    const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (double& weight : weights) weight /= sum;
  }
  return kernel;
}

SeparableKernel GaussianKernel::derivative(int axis, int order, double step) const {
  SeparableKernel kernel = taps();
  std::vector<double>& weights = kernel[axis];
  // Any three taps come to central differences below, and these lose nothing to underflow.
  if (weights.size() <= 3) weights = {0.25, 0.5, 0.25};
  const Index radius = std::ssize(weights) / 2;
  const auto moment = [&](int power) {
    double sum = 0;
    for (Index i = -radius; i <= radius; ++i) sum += weights[i + radius] * std::pow(i, power);
    return sum;
  };
  const double second = moment(2);
  const double fourth = moment(4);
  for (Index i = -radius; i <= radius; ++i) {
    const auto x = static_cast<double>(i);
    weights[i + radius] *= order == 1
                               ? -x / (second * step)
                               : 2 * (x * x - second) / ((fourth - second * second) * step * step);
  }
  return kernel;
}

}  // namespace voxmill::internal::ops
