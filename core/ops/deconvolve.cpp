#include <algorithm>

#include "backend/field_tools.hpp"
#include "ops/companion.hpp"
#include "ops/operation.hpp"
#include "volume/statistics.hpp"

namespace voxmill::internal {
namespace {

enum class Method { rl };
std::vector<std::string> choice_names(Method) { return {"rl"}; }

enum class Edges { wrap };
std::vector<std::string> choice_names(Edges) { return {"wrap"}; }

// Each channel non-negative and with a sum of 1.
Volume normalised_psf(const Volume& psf, Monitor& monitor) {
  Volume result = converted(psf, DType::float32, monitor);
  const auto count = static_cast<std::size_t>(psf.extent().count());
  for (Index c = 0; c < psf.shape().c; ++c) {
    const std::span<float> taps = result.floats().subspan(c * count, count);
    double positive = 0;
    double negative = 0;
    for (const float tap : taps) (tap < 0 ? negative : positive) += std::abs(tap);
    if (positive <= negative)
      throw Error("--psf must have a sum above zero; check that it is the right file");
    if (negative > 1e-6 * positive) {
      monitor.warning(
          fmt::format("the PSF's negative values, {:.2g}% of its sum, are treated as zero",
                      100 * negative / positive));
    }
    for (float& tap : taps) tap = static_cast<float>(std::max(tap, 0.0F) / positive);
  }
  return result;
}

class RichardsonLucy final : public Runner {
 public:
  RichardsonLucy(Device& device, Extent extent, Volume psf, const ConvolutionGrid& grid,
                 Index iterations)
      : Runner(iterations),
        device_(device),
        psf_(std::move(psf)),
        convolver_(device.make_convolver(grid)),
        spectrum_(convolver_->make_spectrum()),
        estimate_(device.allocate(extent)) {}

  Channels result() override { return {estimate_}; }

 private:
  void begin(Monitor& monitor) override {
    if (const Index channel = kernel_channel(psf_, item()); channel != spectrum_channel_) {
      spectrum_channel_.reset();
      transform_kernel(device_, *convolver_, psf_.view(0, channel), psf_.extent().centre(),
                       spectrum_);
      spectrum_channel_ = channel;
    }
    const Summary image = summarise(device_, item().field());
    if (image.negative > 0)
      monitor.warning(fmt::format("{} negative voxels are treated as zero", image.negative));
    mean_ =
        static_cast<float>(image.positive_sum / static_cast<double>(estimate_.extent().count()));
    peak_ = image.max;
    fill(device_, estimate_, mean_);
    convolver_->load(estimate_);
  }

  void advance(Monitor&) override {
    // An FFT's rounding noise scales with the largest value that goes into it.
    const float largest = steps_done() == 0 ? mean_ : peak_;
    const float floor = std::max(1e-7F * largest, std::numeric_limits<float>::min());
    convolver_->filter(spectrum_, Direction::forward, estimate_.extent());
    convolver_->relink(RatioLink{item().field(), floor});
    convolver_->filter(spectrum_, Direction::adjoint, estimate_.extent());
    convolver_->relink(UpdateLink{estimate_});
  }

  Device& device_;
  Volume psf_;
  std::unique_ptr<Convolver> convolver_;
  Spectrum spectrum_;
  std::optional<Index> spectrum_channel_;
  Buffer estimate_;
  float mean_ = 0;
  float peak_ = 0;
};

struct Deconvolve {
  static constexpr auto name = "deconvolve";
  static constexpr auto summary = "Undo the blur of a point spread function";
  static constexpr auto example = "--psf psf.tif --iterations 30 --method rl --boundary wrap";

  VolumeArgument psf;
  Index iterations = 1;
  Method method = Method::rl;
  Edges boundary = Edges::wrap;

  void parameters(auto& visit) {
    visit("psf", psf, "The point spread function, with its centre at index n/2", required());
    visit("iterations", iterations, "How many iterations to run", at_least(1).required());
    visit("method", method, "rl is plain Richardson-Lucy", required());
    visit("boundary", boundary, "What lies beyond the edge", required());
  }

  ConvolutionGrid grid(const Geometry& input) const {
    return ConvolutionGrid::around(input.shape.extent(), psf->extent(), Boundary::wrap);
  }

  Footprint footprint(const Geometry& input) const {
    check_kernel(*psf, input, "psf");
    return {.output = input,
            .reach = psf->extent(),
            .memory = float_volumes(grid(input).size, 2) + float_volumes(input.shape.extent(), 1),
            .needs_finite_input = true};
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor& monitor) const {
    return std::make_unique<RichardsonLucy>(device, input.shape.extent(),
                                            normalised_psf(*psf, monitor), grid(input), iterations);
  }
};

}  // namespace

OperationType deconvolve_operation() { return declare<Deconvolve>(); }

}  // namespace voxmill::internal
