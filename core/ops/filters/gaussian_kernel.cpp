#include "ops/filters/gaussian_kernel.hpp"

#include <cmath>
#include <numeric>

namespace voxmill::internal {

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
  const Index radius = reach()[axis];
  const double sigma = sigma_[axis];
  for (Index i = -radius; i <= radius; ++i) {
    const double distance = static_cast<double>(i) / sigma;
    kernel[axis][i + radius] *=
        (order == 1 ? -distance : distance * distance - 1) / std::pow(sigma * step, order);
  }
  return kernel;
}

}  // namespace voxmill::internal
