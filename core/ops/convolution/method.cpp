#include "ops/convolution/method.hpp"

#include <cmath>
#include "backend/field_tools.hpp"
#include "backend/marching_filter.hpp"
#include "data/statistics.hpp"
#include "ops/convolution/scaling.hpp"
#include "ops/filters/windows.hpp"

namespace voxmill::internal::ops {
namespace {

class ByFft final : public Convolution {
 public:
  ByFft(Convolvers& convolvers, const ConvolutionJob& job)
      : device_(convolvers.device()),
        extent_(job.extent),
        convolver_(
            convolvers.on(ConvolutionGrid::around(job.extent, job.kernel.extent(), job.boundary))),
        spectrum_(
            convolver_.make_kernel_spectrum(job.kernel.extent(), job.kernel.extent().centre().z)) {}

  void load(ConstStridedView kernel) override {
    const Statistics weights = statistics_of(kernel);
    exponent_ = safe_exponent(std::max(weights.max, -weights.min));
    std::vector<double> scaled(exponent_ != 0 ? kernel.extent.count() : 0);
    if (exponent_ != 0) {
      const auto copy = StridedView::dense(reinterpret_cast<std::byte*>(scaled.data()),
                                           DType::float64, kernel.extent);
      copy_converting(kernel, copy);
      for (double& weight : scaled) weight = std::ldexp(weight, exponent_);
      kernel = copy;
    }
    transform_kernel(device_, convolver_, kernel, kernel.extent.centre(), spectrum_);
  }
  void apply(ConstField source, Field target) override {
    const auto convolve = [this](ConstField in, Field out) {
      convolver_.convolve(in, spectrum_, Direction::forward, out);
    };
    filter_at_safe_scale(device_, source, target, convolve, exponent_);
  }
  // An FFT spreads one NaN of its input over all of the result.
  bool raises_alarm() const override { return convolver_.raises_alarm(); }
  Convolver* convolver() const override { return exponent_ == 0 ? &convolver_ : nullptr; }
  void filter() override { convolver_.filter(spectrum_, Direction::forward, extent_); }

 private:
  Device& device_;
  Extent extent_;
  Convolver& convolver_;
  Spectrum spectrum_;
  int exponent_ = 0;
};

class ByAxes final : public Convolution {
 public:
  ByAxes(Device& device, const ConvolutionJob& job)
      : device_(device), extent_(job.extent), boundary_(job.boundary) {}

  void load(ConstStridedView kernel) override {
    filter_.reset();
    if (const auto factors = factors_of(kernel))
      filter_ =
          std::make_unique<SeparableFilter>(device_, extent_, std::vector{*factors}, boundary_);
  }
  void apply(ConstField source, Field target) override { filter_->apply(source, target); }
  bool raises_alarm() const override { return true; }

 private:
  Device& device_;
  Extent extent_;
  Boundary boundary_;
  std::unique_ptr<SeparableFilter> filter_;
};

class ByTaps final : public Convolution {
 public:
  ByTaps(Device& device, const ConvolutionJob& job)
      : device_(device),
        extent_(job.extent),
        boundary_(job.boundary),
        window_(window_for(job.kernel.extent())) {}

  void load(ConstStridedView kernel) override {
    std::vector<Weight> weights = nonzero_weights(kernel);
    for (auto& [p, weight] : weights)
      p = {window_.z - 1 - p.z, window_.y - 1 - p.y, window_.x - 1 - p.x};
    WindowJob job = WindowJob::over_box(Gathering::dense, window_, boundary_);
    if (job.can_march(extent_)) {
      job.weights.resize(window_.count());
      for (const auto& [p, weight] : weights)
        job.weights[(p.z * window_.y + p.y) * window_.x + p.x] = static_cast<float>(weight);
      marching_ = MarchingFilter::make(device_, extent_, job);
      if (marching_ && marching_->is_ready()) return;
    }
    if (!windows_) windows_ = std::make_unique<Windows>(device_, extent_, window_, boundary_);
    std::vector<Tap> taps;
    taps.reserve(weights.size());
    for (const auto& [p, weight] : weights)
      taps.push_back({windows_->offset(p), static_cast<float>(weight)});
    if (taps.empty()) taps.push_back({});
    // Transfers between float32 views copy the bits as they are.
    const Extent as_floats(1, 1, std::ssize(taps) * (bytes_of<Tap> / bytes_of<float>));
    taps_ =
        uploaded(device_, ConstStridedView::dense(reinterpret_cast<const std::byte*>(taps.data()),
                                                  DType::float32, as_floats));
    count_ = static_cast<int>(taps.size());
  }
  void apply(ConstField source, Field target) override {
    if (marching_ && marching_->is_ready()) {
      marching_->apply(source, target);
      return;
    }
    windows_->apply(source, target, window_,
                    WindowSum{reinterpret_cast<const Tap*>(taps_.field().data), count_});
  }
  bool raises_alarm() const override { return true; }

 private:
  // With odd sides, a kernel keeps its centre when it is flipped.
  static Extent window_for(Extent kernel) { return {kernel.z | 1, kernel.y | 1, kernel.x | 1}; }

  Device& device_;
  Extent extent_;
  Boundary boundary_;
  Extent window_;
  std::unique_ptr<MarchingFilter> marching_;
  std::unique_ptr<Windows> windows_;
  Buffer taps_;
  int count_ = 0;
};

}  // namespace

Convolver& Convolvers::on(const ConvolutionGrid& grid) {
  for (const auto& convolver : made_) {
    if (convolver->grid() == grid) return *convolver;
  }
  return *made_.emplace_back(device_.make_convolver(grid));
}

Evaluation ConvolutionJob::chosen_for(DeviceKind device) const {
  return evaluation == Evaluation::automatic ? cheapest_evaluation(kernel, extent, boundary, device)
                                             : evaluation;
}

std::unique_ptr<Convolution> ConvolutionJob::prepare(Convolvers& convolvers) const {
  switch (chosen_for(convolvers.device().info().kind)) {
    case Evaluation::direct:
      return std::make_unique<ByTaps>(convolvers.device(), *this);
    case Evaluation::separable:
      return std::make_unique<ByAxes>(convolvers.device(), *this);
    default:
      return std::make_unique<ByFft>(convolvers, *this);
  }
}

Bytes ConvolutionJob::scratch_on(DeviceKind device) const {
  const bool on_gpu = device == DeviceKind::cuda;
  const Evaluation way = chosen_for(device);
  if (way != Evaluation::fft)
    return float_volumes(extent, way == Evaluation::direct || on_gpu ? 1 : 0);
  const Extent grid = ConvolutionGrid::around(extent, kernel.extent(), boundary).size;
  return float_volumes(grid, 1) +
         (on_gpu ? gpu_spectrum_size(kernel.extent(), grid) : float_volumes(grid, 1));
}

}  // namespace voxmill::internal::ops
