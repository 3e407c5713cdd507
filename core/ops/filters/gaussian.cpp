#include "ops/convolution/sources.hpp"
#include "ops/filters/gaussian_kernel.hpp"
#include "ops/filters/separable_step.hpp"

namespace voxmill::internal::ops {
namespace {

struct Gaussian {
  static constexpr auto name = "gaussian";
  static constexpr auto summary = "Blur with a Gaussian";
  static constexpr auto example = "--sigma 0.2um";

  Lengths sigma{1};
  Boundary boundary = Boundary::reflect;

  void parameters(auto& visit) {
    visit("sigma", sigma, "The standard deviation, in voxels or with a unit",
          at_least(0).starting_at("1.5"));
    visit("boundary", boundary, "What lies beyond the edge");
  }

  VolumeArgument used_kernel(const Geometry& input, Monitor&) const {
    return std::make_shared<const Volume>(
        product_kernel(GaussianKernel(sigma, input, "sigma").taps()));
  }

  Footprint footprint(const Geometry& input) const {
    return {.output = input,
            .reach = GaussianKernel(sigma, input, "sigma").reach(),
            .memory = float_volumes(input.shape.extent(), 1),
            .keeps_range = true,
            .takes_any_pitch = true,
            .gpu_scratch = float_volumes(input.shape.extent(), 1)};
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    return separable_step(device, input.shape.extent(),
                          std::vector{GaussianKernel(sigma, input, "sigma").taps()}, boundary);
  }
};

}  // namespace

OperationType gaussian_operation() { return declare<Gaussian>(); }

}  // namespace voxmill::internal::ops
