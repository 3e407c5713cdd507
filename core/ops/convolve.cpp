#include "backend/field_tools.hpp"
#include "ops/companion.hpp"
#include "ops/operation.hpp"

namespace voxmill::internal {
namespace {

class FftRunner final : public Runner {
 public:
  FftRunner(Device& device, Extent extent, VolumeArgument kernel, const ConvolutionGrid& grid)
      : device_(device),
        kernel_(std::move(kernel)),
        convolver_(device.make_convolver(grid)),
        spectrum_(convolver_->make_spectrum()),
        output_(device.allocate(extent)) {}

  Channels result() override { return {output_}; }

 private:
  void begin(Monitor&) override {
    const Index channel = kernel_channel(*kernel_, item());
    if (channel == spectrum_channel_) return;
    spectrum_channel_.reset();
    transform_kernel(device_, *convolver_, kernel_->view(0, channel), kernel_->extent().centre(),
                     spectrum_);
    spectrum_channel_ = channel;
  }

  void advance(Monitor&) override {
    convolver_->convolve(item().field(), spectrum_, Direction::forward, output_);
  }

  Device& device_;
  VolumeArgument kernel_;
  std::unique_ptr<Convolver> convolver_;
  Spectrum spectrum_;
  std::optional<Index> spectrum_channel_;
  Buffer output_;
};

struct Convolve {
  static constexpr auto name = "convolve";
  static constexpr auto summary = "Convolve with any kernel";
  static constexpr auto example = "--kernel kernel.npy --boundary zero";

  VolumeArgument kernel;
  Boundary boundary = Boundary::reflect;

  void parameters(auto& visit) {
    visit("kernel", kernel, "The kernel, used as given, with its centre at index n/2", required());
    visit("boundary", boundary, "What lies beyond the edge");
  }

  ConvolutionGrid grid(const Geometry& input) const {
    return ConvolutionGrid::around(input.shape.extent(), kernel->extent(), boundary);
  }

  Footprint footprint(const Geometry& input) const {
    check_kernel(*kernel, input, "kernel");
    const Point reach = kernel->extent().centre();
    return {.output = input,
            .reach = Extent(reach.z, reach.y, reach.x),
            .memory = float_volumes(grid(input).size, 2) + float_volumes(input.shape.extent(), 1),
            .needs_finite_input = true};
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    return std::make_unique<FftRunner>(device, input.shape.extent(), kernel, grid(input));
  }
};

}  // namespace

OperationType convolve_operation() { return declare<Convolve>(); }

}  // namespace voxmill::internal
