#pragma once

#include "backend/separable.hpp"
#include "ops/declare/parameter_types.hpp"

namespace voxmill::internal::ops {

// A sampled Gaussian, cut off at four standard deviations as in scipy.ndimage.
class GaussianKernel {
 public:
  // An axis of the input that is one voxel long is left alone. Errors name `flag`.
  GaussianKernel(const Lengths& sigma, const Geometry& input, std::string_view flag);

  // In voxels.
  PerAxis<double> sigma() const { return sigma_; }
  Extent reach() const;
  // Each axis sums to 1.
  SeparableKernel taps() const;
  // With the first or second derivative along `axis`, for voxels that are `step` apart. It uses
  // the moments of the taps, not of the ideal Gaussian, and so is exact on a parabola at any sigma.
  SeparableKernel derivative(int axis, int order, double step) const;

 private:
  PerAxis<double> sigma_;
};

}  // namespace voxmill::internal::ops
