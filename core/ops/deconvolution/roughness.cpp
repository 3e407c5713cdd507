#include "ops/deconvolution/roughness.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backend/loops.hpp"
#include "kernels/roughness.hpp"

namespace voxmill::internal::ops {
namespace {

constexpr double weight_at_one_iteration = 7;
constexpr Index iterations_to_settle = 30;
constexpr double share_before_steering = 0.6;

// Slopes are taken after a blur of one voxel, and their products are spread over two.
constexpr PerAxis<double> slope_sigma{1, 1, 1};
constexpr PerAxis<double> spread_sigma_in_cells{2, 1, 1};

double best_plain_count(double weight) {
  return std::clamp(std::sqrt(weight_at_one_iteration / weight), 3.0, 100.0);
}

Extent cells_of(Extent estimate) { return {estimate.z, estimate.y / 2 + 2, estimate.x / 2 + 2}; }

SeparableKernel gaussian(PerAxis<double> sigma, PerAxis<double> relative_spacing) {
  SeparableKernel kernel;
  for (int axis = 0; axis < 3; ++axis) {
    const double width = sigma[axis] / std::max(relative_spacing[axis], 1.0);
    const auto radius = static_cast<int>(std::lround(3 * width));
    for (int i = -radius; i <= radius; ++i)
      kernel[axis].push_back(std::exp(-0.5 * std::pow(i / width, 2)));
    const double sum = std::accumulate(kernel[axis].begin(), kernel[axis].end(), 0.0);
    for (double& tap : kernel[axis]) tap /= sum;
  }
  return kernel;
}

}  // namespace

double Roughness::weight_for(Index iterations) {
  return weight_at_one_iteration / std::pow(std::max(static_cast<double>(iterations), 3.0), 2);
}

Index Roughness::iterations_for(double weight) {
  // A stiff penalty shortens each step.
  return std::lround(best_plain_count(weight) + 48 * std::min(weight, greatest_weight)) +
         iterations_to_settle;
}

float Roughness::momentum_after(Index steps) const {
  const auto count = static_cast<double>(steps);
  // A stronger penalty settles sooner, and more momentum would swing past it.
  const double most = std::max(0.85, 1 - 3 / best_plain_count(weight_));
  return static_cast<float>(std::min((count - 1) / (count + 2), most));
}

Extent Roughness::reach(PerAxis<double> relative_spacing) {
  return {std::lround(9 / std::max(relative_spacing.z, 1.0)) + 3, 14, 14};
}

Bytes Roughness::memory(Extent estimate) {
  return float_volumes(estimate, 2) + float_volumes(cells_of(estimate), 7);
}

Roughness::Roughness(Device& device, const Deconvolution& problem, Extent estimate,
                     Bytes row_alignment)
    : device_(device),
      weight_(static_cast<float>(problem.smoothing)),
      plain_(std::lround(share_before_steering * best_plain_count(problem.smoothing))),
      diagonal_(device.allocate_spillable(estimate, row_alignment)),
      mixed_(device.allocate_spillable(estimate, row_alignment)),
      product_(device.allocate(cells_of(estimate))),
      denoise_(device, estimate, {gaussian(slope_sigma, problem.relative_spacing)},
               Boundary::nearest),
      spread_(device, cells_of(estimate),
              {gaussian(spread_sigma_in_cells, problem.relative_spacing)}, Boundary::nearest) {
  for (Buffer& component : structure_) component = device.allocate(cells_of(estimate));
  for (int axis = 0; axis < 3; ++axis) {
    inverse_spacing_[axis] =
        estimate[axis] > 1 ? static_cast<float>(1 / std::max(problem.relative_spacing[axis], 1.0))
                           : 0;
  }
}

void Roughness::steer(ConstField guide, Point corner, float level) {
  generate(device_, diagonal_.field(), Root{guide, 1 / std::max(level, 1e-30F)});
  denoise_.apply(diagonal_, mixed_);
  SteeringTensor tensor{.parity = {0, corner.y & 1, corner.x & 1}};
  for (int first = 0; first < 3; ++first) {
    tensor.flat[first] = inverse_spacing_[first] == 0 ? 1e3F : 0;
    for (int second = first; second < 3; ++second) {
      const int component = component_of(first, second);
      generate(device_, product_.field(),
               SlopeProduct{mixed_, tensor.parity, first, second,
                            inverse_spacing_[first] * inverse_spacing_[second]});
      spread_.apply(product_, structure_.at(component));
      tensor.structure[component] = structure_.at(component);
    }
  }
  generate(device_, mixed_.field(), tensor);
  tensor.gives_diagonal = true;
  generate(device_, diagonal_.field(), tensor);
}

void Roughness::pull(ConstField ahead, Field scratch) {
  stencil(device_, {scratch}, RoughnessPull{ahead, diagonal_, mixed_, inverse_spacing_, weight_});
}

SmoothingLink Roughness::link(Field estimate, Field ahead, ConstField scratch,
                              const Coverage& coverage, float next_momentum) const {
  PerAxis<float> stiffness;
  for (int axis = 0; axis < 3; ++axis)
    stiffness[axis] = 5 * weight_ * inverse_spacing_[axis] * inverse_spacing_[axis];
  return {estimate, ahead,     scratch.data, diagonal_.field().data,
          coverage, stiffness, next_momentum};
}

}  // namespace voxmill::internal::ops
