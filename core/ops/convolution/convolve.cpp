#include "ops/companion.hpp"
#include "ops/convolution/kernel.hpp"
#include "ops/convolution/method.hpp"
#include "ops/declaration.hpp"

namespace voxmill::internal::ops {
namespace {

class ConvolutionRunner final : public Runner {
 public:
  ConvolutionRunner(Device& device, const ConvolutionJob& job, VolumeArgument kernel)
      : kernel_(std::move(kernel)),
        convolvers_(device),
        method_(job.prepare(convolvers_)),
        output_(device.allocate(job.extent)) {}

  Channels result() override { return {result_}; }

  bool raises_alarm() const override { return method_->raises_alarm(); }

 private:
  void begin(Monitor&) override {
    const Index channel = kernel_channel(*kernel_, item());
    if (channel == loaded_channel_) return;
    loaded_channel_.reset();
    method_->load(kernel_->view(0, channel));
    loaded_channel_ = channel;
  }

  void advance(Monitor&) override {
    result_ = target_or(output_);
    method_->apply(item().field(), result_);
  }

  VolumeArgument kernel_;
  Convolvers convolvers_;
  std::unique_ptr<Convolution> method_;
  std::optional<Index> loaded_channel_;
  Buffer output_;
  Field result_;
};

struct Convolve {
  static constexpr auto name = "convolve";
  static constexpr auto summary = "Convolve with any kernel";
  static constexpr auto example = "--kernel 'exp(-r/2)' --normalize";

  KernelParameters kernel;
  Boundary boundary = Boundary::reflect;
  Evaluation evaluation = Evaluation::automatic;

  void parameters(auto& visit) {
    kernel.parameters(visit);
    visit("boundary", boundary, "What lies beyond the edge");
    visit("evaluation", evaluation, "How to compute it; all agree, and auto picks by cost");
  }

  VolumeArgument used_kernel(const Geometry& input, Monitor&) const { return kernel.volume(input); }

  Footprint footprint(const Geometry& input) const {
    const VolumeArgument weights = kernel.volume(input);
    check_kernel(*weights, input, "kernel");
    if (evaluation == Evaluation::separable && !is_separable(*weights)) {
      throw UsageError(
          "--kernel is not a product of one line along each axis, so it cannot have --evaluation "
          "separable. Leave that out");
    }
    const Extent extent = input.shape.extent();
    const ConvolutionJob job{extent, *weights, boundary, evaluation};
    const Point reach = weights->extent().centre();
    return {.output = input,
            .reach = Extent(reach.z, reach.y, reach.x),
            .memory = float_volumes(extent, 1),
            .needs_finite_input = true,
            .takes_any_pitch = true,
            .cpu_scratch = job.scratch_on(DeviceKind::cpu),
            .gpu_scratch = job.scratch_on(DeviceKind::cuda)};
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    const VolumeArgument weights = kernel.volume(input);
    return std::make_unique<ConvolutionRunner>(
        device, ConvolutionJob{input.shape.extent(), *weights, boundary, evaluation}, weights);
  }
};

}  // namespace

OperationType convolve_operation() { return declare<Convolve>(); }

}  // namespace voxmill::internal::ops
