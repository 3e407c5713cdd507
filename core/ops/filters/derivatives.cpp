#include <algorithm>

#include "ops/convolution/sources.hpp"
#include "ops/filters/gaussian_kernel.hpp"
#include "ops/filters/separable_step.hpp"
#include "ops/filters/vector_output.hpp"

namespace voxmill::internal::ops {
namespace {

using Kernels = std::vector<SeparableKernel>;

// The sum of centred kernels with odd sides.
VolumeArgument summed_kernel(const Kernels& kernels, Extent reach) {
  const Extent size(2 * reach.z + 1, 2 * reach.y + 1, 2 * reach.x + 1);
  return std::make_shared<const Volume>(sampled_kernel(size, [&](Point p) {
    double sum = 0;
    for (const SeparableKernel& kernel : kernels) {
      double product = 1;
      for (int axis = 0; axis < 3; ++axis) {
        const Index radius = std::ssize(kernel[axis]) / 2;
        product *= std::abs(p[axis]) <= radius ? kernel[axis][radius + p[axis]] : 0;
      }
      sum += product;
    }
    return sum;
  }));
}

struct DifferenceOfGaussians {
  static constexpr auto name = "difference-of-gaussians";
  static constexpr auto summary = "Subtract a wide blur from a narrow one, to bring out spots";
  static constexpr auto example = "--sigma 1 --wide-sigma 8";

  Lengths sigma{1};
  std::optional<Lengths> wide_sigma;
  Boundary boundary = Boundary::reflect;

  void parameters(auto& visit) {
    visit("sigma", sigma, "The narrow standard deviation, in voxels or with a unit", at_least(0));
    visit("wide-sigma", wide_sigma, "The wide one", at_least(0).otherwise("1.6 times --sigma"));
    visit("boundary", boundary, "What lies beyond the edge");
  }

  GaussianKernel wide(const Geometry& input) const {
    if (wide_sigma) return {*wide_sigma, input, "wide-sigma"};
    Lengths scaled = sigma;
    for (int axis = 0; axis < 3; ++axis) scaled.value[axis] *= 1.6;
    return {scaled, input, "sigma"};
  }

  Kernels terms(const Geometry& input) const {
    const GaussianKernel narrow(sigma, input, "sigma");
    const GaussianKernel broad = wide(input);
    for (int axis = 0; axis < 3; ++axis) {
      if (broad.sigma()[axis] < narrow.sigma()[axis])
        throw UsageError("--wide-sigma is less than --sigma along {}. Swap them", "zyx"[axis]);
    }
    SeparableKernel negative = broad.taps();
    for (double& weight : negative.x) weight = -weight;
    return {narrow.taps(), negative};
  }

  VolumeArgument used_kernel(const Geometry& input, Monitor&) const {
    return summed_kernel(terms(input), wide(input).reach());
  }

  Footprint footprint(const Geometry& input) const {
    terms(input);
    return {.output = input,
            .reach = wide(input).reach(),
            .memory = float_volumes(input.shape.extent(), 2),
            .takes_any_pitch = true,
            .gpu_scratch = float_volumes(input.shape.extent(), 1)};
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    return separable_step(device, input.shape.extent(), terms(input), boundary);
  }
};

// What the derivatives of a blurred volume have in common.
struct Derivatives {
  Lengths sigma;
  Boundary boundary = Boundary::reflect;

  void parameters(auto& visit) {
    visit("sigma", sigma,
          "The standard deviation of the blur that comes first, in voxels or with a unit",
          at_least(0).starting_at("1"));
    visit("boundary", boundary, "What lies beyond the edge");
  }

  Extent reach(const Geometry& input) const {
    Extent voxels = GaussianKernel(sigma, input, "sigma").reach();
    for (int axis = 0; axis < 3; ++axis) voxels[axis] = std::max<Index>(voxels[axis], 1);
    return voxels;
  }

  // Along x, y and z.
  Kernels terms(const Geometry& input, int order) const {
    const GaussianKernel blur(sigma, input, "sigma");
    Kernels kernels;
    for (int axis = 2; axis >= 0; --axis) {
      kernels.push_back(input.shape.extent()[axis] > 1
                            ? blur.derivative(axis, order, input.voxel_size()[axis])
                            : SeparableKernel{{1}, {1}, {0}});
    }
    return kernels;
  }

  Footprint scalar_footprint(const Geometry& input) const {
    return {.output = input,
            .reach = reach(input),
            .memory = float_volumes(input.shape.extent(), 2),
            .takes_any_pitch = true,
            .gpu_scratch = float_volumes(input.shape.extent(), 1)};
  }
};

struct LaplacianOfGaussian : Derivatives {
  static constexpr auto name = "laplacian-of-gaussian";
  static constexpr auto summary = "Add up the second derivatives of the blurred volume";
  static constexpr auto example = "--sigma 0.3um";

  LaplacianOfGaussian() { sigma = 1; }

  Footprint footprint(const Geometry& input) const { return scalar_footprint(input); }

  VolumeArgument used_kernel(const Geometry& input, Monitor&) const {
    return summed_kernel(terms(input, 2), reach(input));
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    return separable_step(device, input.shape.extent(), terms(input, 2), boundary);
  }
};

struct GradientMagnitude : Derivatives {
  static constexpr auto name = "gradient-magnitude";
  static constexpr auto summary = "Find the length of the gradient, which shows edges";
  static constexpr auto example = "--sigma 1";

  Footprint footprint(const Geometry& input) const {
    Footprint result = scalar_footprint(input);
    result.output.vector_field = false;
    return result;
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    return separable_step(device, input.shape.extent(), terms(input, 1), boundary,
                          Gathering::length);
  }
};

class GradientRunner final : public Runner {
 public:
  GradientRunner(Device& device, Extent extent, const Kernels& kernels, Boundary boundary)
      : output_(device.allocate_vector(extent)) {
    filters_.reserve(kernels.size());
    for (const SeparableKernel& kernel : kernels) {
      filters_.emplace_back(device, extent, SeparableFilter::job_of(extent, {kernel}, boundary),
                            filters_.empty() ? nullptr : filters_.data());
    }
  }

  Channels result() override { return {result_.x, result_.y, result_.z}; }
  bool raises_alarm() const override { return true; }

 private:
  void advance(Monitor&) override {
    result_ = {target_or(output_.x, 0), target_or(output_.y, 1), target_or(output_.z, 2)};
    filters_[0].apply(item().field(), result_.x);
    filters_[1].apply(item().field(), result_.y);
    filters_[2].apply(item().field(), result_.z);
  }

  VectorBuffer output_;
  VectorField result_;
  std::vector<SeparableFilter> filters_;
};

struct Gradient : Derivatives {
  static constexpr auto name = "gradient";
  static constexpr auto summary = "Find the derivatives along x, y and z, as three channels";
  static constexpr auto example = "--sigma 1";
  static Traits traits() { return {.keeps_grid = false}; }

  Footprint footprint(const Geometry& input) const {
    return {.output = with_vector_per_channel(input),
            .reach = reach(input),
            .memory = float_volumes(input.shape.extent(), 3),
            .item_outputs = 3,
            .takes_any_pitch = true,
            .gpu_scratch = float_volumes(input.shape.extent(), 1)};
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    return std::make_unique<GradientRunner>(device, input.shape.extent(), terms(input, 1),
                                            boundary);
  }
};

}  // namespace

OperationType difference_of_gaussians_operation() { return declare<DifferenceOfGaussians>(); }
OperationType laplacian_of_gaussian_operation() { return declare<LaplacianOfGaussian>(); }
OperationType gradient_operation() { return declare<Gradient>(); }
OperationType gradient_magnitude_operation() { return declare<GradientMagnitude>(); }

}  // namespace voxmill::internal::ops
