#include "backend/field_tools.hpp"
#include "ops/companion.hpp"
#include "ops/convolution/evaluation.hpp"
#include "ops/convolution/kernel.hpp"
#include "ops/declaration.hpp"
#include "ops/filters/windows.hpp"

namespace voxmill::internal::ops {
namespace {

struct Convolution {
  Device& device;
  Extent extent;
  VolumeArgument kernel;
  Boundary boundary;
};

class ByFft {
 public:
  explicit ByFft(const Convolution& job)
      : convolver_(job.device.make_convolver(
            ConvolutionGrid::around(job.extent, job.kernel->extent(), job.boundary))),
        spectrum_(convolver_->make_spectrum()) {}

  void load(const Convolution& job, ConstStridedView kernel) {
    transform_kernel(job.device, *convolver_, kernel, kernel.extent.centre(), spectrum_);
  }
  void apply(ConstField source, Field target) {
    convolver_->convolve(source, spectrum_, Direction::forward, target);
  }
  Convolver& convolver() const { return *convolver_; }

 private:
  std::unique_ptr<Convolver> convolver_;
  Spectrum spectrum_;
};

class ByAxes {
 public:
  explicit ByAxes(const Convolution&) {}

  void load(const Convolution& job, ConstStridedView kernel) {
    filter_.reset();
    if (const auto factors = factors_of(kernel))
      filter_ = std::make_unique<SeparableFilter>(job.device, job.extent, *factors, job.boundary);
  }
  void apply(ConstField source, Field target) { filter_->apply(source, target); }

 private:
  std::unique_ptr<SeparableFilter> filter_;
};

class ByTaps {
 public:
  explicit ByTaps(const Convolution& job)
      : window_(window_for(job.kernel->extent())),
        windows_(job.device, job.extent, window_, job.boundary) {}

  void load(const Convolution& job, ConstStridedView kernel) {
    std::vector<Tap> taps;
    for (const auto& [p, weight] : nonzero_weights(kernel)) {
      const Point flipped{window_.z - 1 - p.z, window_.y - 1 - p.y, window_.x - 1 - p.x};
      taps.push_back({windows_.offset(flipped), static_cast<float>(weight)});
    }
    if (taps.empty()) taps.push_back({});
    // Transfers between float32 views copy the bits as they are.
    const Extent as_floats(1, 1, std::ssize(taps) * (bytes_of<Tap> / bytes_of<float>));
    taps_ = uploaded(job.device,
                     ConstStridedView::dense(reinterpret_cast<const std::byte*>(taps.data()),
                                             DType::float32, as_floats));
    count_ = static_cast<int>(taps.size());
  }
  void apply(ConstField source, Field target) {
    windows_.apply(source, target, window_,
                   WindowSum{reinterpret_cast<const Tap*>(taps_.field().data), count_});
  }

 private:
  // With odd sides, a kernel keeps its centre when it is flipped.
  static Extent window_for(Extent kernel) { return {kernel.z | 1, kernel.y | 1, kernel.x | 1}; }

  Extent window_;
  Windows windows_;
  Buffer taps_;
  int count_ = 0;
};

template <class Method>
class ConvolutionRunner final : public Runner {
 public:
  explicit ConvolutionRunner(const Convolution& job)
      : job_(job), method_(job), output_(job.device.allocate(job.extent)) {}

  Channels result() override { return {result_}; }

  // An FFT spreads one NaN of its input over all of the result.
  bool raises_alarm() const override {
    if constexpr (std::is_same_v<Method, ByFft>) return method_.convolver().raises_alarm();
    return false;
  }

 private:
  void begin(Monitor&) override {
    const Index channel = kernel_channel(*job_.kernel, item());
    if (channel == loaded_channel_) return;
    loaded_channel_.reset();
    method_.load(job_, job_.kernel->view(0, channel));
    loaded_channel_ = channel;
  }

  void advance(Monitor&) override {
    result_ = target_or(output_);
    method_.apply(item().field(), result_);
  }

  Convolution job_;
  Method method_;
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

  Evaluation chosen(const Volume& weights, Extent extent, DeviceKind device) const {
    return evaluation == Evaluation::automatic
               ? cheapest_evaluation(weights, extent, boundary, device)
               : evaluation;
  }

  Footprint footprint(const Geometry& input) const {
    const VolumeArgument weights = kernel.volume(input);
    check_kernel(*weights, input, "kernel");
    if (evaluation == Evaluation::separable && !is_separable(*weights)) {
      throw UsageError(
          "--kernel is not a product of one line along each axis, so it cannot have --evaluation "
          "separable. Leave that out");
    }
    const Extent extent = input.shape.extent();
    const auto scratch_on = [&](DeviceKind device) {
      const bool is_gpu = device == DeviceKind::cuda;
      const Evaluation way = chosen(*weights, extent, device);
      if (way != Evaluation::fft)
        return float_volumes(extent, way == Evaluation::direct || is_gpu ? 1 : 0);
      const Extent grid = ConvolutionGrid::around(extent, weights->extent(), boundary).size;
      return float_volumes(grid, 2) + (is_gpu ? cufft_scratch(grid) : Bytes());
    };
    const Point reach = weights->extent().centre();
    return {.output = input,
            .reach = Extent(reach.z, reach.y, reach.x),
            .memory = float_volumes(extent, 1),
            .needs_finite_input = true,
            .takes_any_pitch = true,
            .cpu_scratch = scratch_on(DeviceKind::cpu),
            .gpu_scratch = scratch_on(DeviceKind::cuda)};
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    const Convolution job{device, input.shape.extent(), kernel.volume(input), boundary};
    switch (chosen(*job.kernel, job.extent, device.info().kind)) {
      case Evaluation::direct:
        return std::make_unique<ConvolutionRunner<ByTaps>>(job);
      case Evaluation::separable:
        return std::make_unique<ConvolutionRunner<ByAxes>>(job);
      default:
        return std::make_unique<ConvolutionRunner<ByFft>>(job);
    }
  }
};

}  // namespace

OperationType convolve_operation() { return declare<Convolve>(); }

}  // namespace voxmill::internal::ops
