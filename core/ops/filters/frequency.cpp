#include <algorithm>
#include <numbers>

#include "backend/field_tools.hpp"
#include "backend/loops.hpp"
#include "kernels/fourier.hpp"
#include "ops/convolution/scaling.hpp"
#include "ops/filters/hann.hpp"
#include "ops/single_step.hpp"

namespace voxmill::internal::ops {
namespace {

ConvolutionGrid periodic_grid(Extent extent) {
  return ConvolutionGrid::around(extent, {1, 1, 1}, Boundary::wrap);
}

struct BandPass {
  static constexpr auto name = "band-pass";
  static constexpr auto summary = "Keep a range of wavelengths; also low-pass and high-pass";
  static constexpr auto example = "--shortest 4 --longest 40";

  std::optional<Lengths> shortest;
  std::optional<Lengths> longest;
  Index order = 4;
  Boundary boundary = Boundary::reflect;

  void parameters(auto& visit) {
    visit("shortest", shortest, "The shortest wavelength to keep, in voxels or with a unit",
          at_least(0).otherwise("all fine detail stays").starting_at("4", {"longest"}));
    visit("longest", longest, "The longest wavelength to keep",
          above(0).otherwise("the background stays"));
    visit("order", order, "The steepness of the Butterworth cuts; steeper ones ring more",
          at_least(1).at_most(32));
    visit("boundary", boundary, "What lies beyond the edge");
  }

  // The sides of the volume with its boundary written out. Past them it is taken to be periodic.
  Extent continued(const Geometry& input) const {
    if (!shortest && !longest) throw UsageError("give --shortest, --longest or both");
    const auto fine = shortest.value_or(0).in_voxels(input, "shortest");
    const auto coarse = longest ? longest->in_voxels(input, "longest") : fine;
    // In so many wavelengths, the response to a point falls to a millionth.
    const double fade = 2.2 / std::sin(std::numbers::pi / static_cast<double>(2 * order));
    Extent sides = input.shape.extent();
    for (int axis = 0; axis < 3; ++axis) {
      const Index length = sides[axis];
      if (length > 1 && shortest && longest && coarse[axis] <= fine[axis])
        throw UsageError("--longest must be longer than --shortest, and along {} is not",
                         "zyx"[axis]);
      if (length == 1 || (boundary == Boundary::wrap && is_fast_length(length))) continue;
      const double margins = std::ceil(2 * fade * std::max(coarse[axis], 4.0));
      sides[axis] = fast_length_from(
          length + static_cast<Index>(std::min(margins, static_cast<double>(length))));
    }
    return sides;
  }

  ButterworthBand gain(const Geometry& input) const {
    ButterworthBand band{.grid = periodic_grid(continued(input)).size,
                         .has_longest = longest.has_value(),
                         .order = static_cast<float>(order)};
    const auto fine = shortest.value_or(0).in_voxels(input, "shortest");
    const auto coarse = longest.value_or(0).in_voxels(input, "longest");
    for (int axis = 0; axis < 3; ++axis) {
      if (input.shape.extent()[axis] == 1) continue;
      const auto side = static_cast<double>(band.grid[axis]);
      band.shortest[axis] = static_cast<float>(std::min(fine[axis] / side, 1e30));
      band.longest[axis] = static_cast<float>(std::min(coarse[axis] / side, 1e30));
    }
    return band;
  }

  Footprint footprint(const Geometry& input) const {
    return {.output = input,
            .memory = float_volumes(continued(input), 2) + float_volumes(input.shape.extent(), 1),
            .needs_finite_input = true,
            .takes_any_pitch = true};
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    const Extent extent = input.shape.extent();
    ConvolutionGrid grid{.size = periodic_grid(continued(input)).size, .boundary = boundary};
    for (int axis = 0; axis < 3 && boundary != Boundary::zero; ++axis)
      grid.margin[axis] = divide_up(grid.size[axis] - extent[axis], 2);
    auto convolver = device.make_convolver(grid);
    Spectrum response = convolver->make_spectrum();
    generate(device, response.field(), gain(input));
    const Watch watch = convolver->raises_alarm() ? Watch::raises_alarm : Watch::none;
    return single_step(
        device, extent,
        [&device, convolver = std::move(convolver), response = std::move(response)](ConstField in,
                                                                                    Field out) {
          filter_at_safe_scale(device, in, out, [&](ConstField source, Field target) {
            convolver->convolve(source, response, Direction::forward, target);
          });
        },
        watch);
  }
};

enum class Window { none, hann };
std::vector<std::string> choice_names(Window) { return {"none", "hann"}; }

struct PowerSpectrum {
  static constexpr auto name = "power-spectrum";
  static constexpr auto summary = "Find the power at each frequency, with 0 at the centre";
  static constexpr auto example = "--window hann --decibels";
  static Traits traits() { return {.keeps_grid = false}; }

  Window window = Window::none;
  bool log = false;
  bool decibels = false;

  void parameters(auto& visit) {
    visit("window", window,
          "hann removes the mean and fades the edges, which otherwise draw a cross",
          Terms{}.starting_at("hann"));
    visit("decibels", decibels, "Write 10 log10(power), for looking at",
          Terms{}.starting_at("true"));
    visit("log", log, "Write log10(1 + power), which hides powers below 1");
  }

  Footprint footprint(const Geometry& input) const {
    if (log && decibels) throw UsageError("give --log or --decibels, not both");
    const Extent extent = input.shape.extent();
    if (std::max({extent.z, extent.y, extent.x}) > Index{1} << 28)
      throw Error("a power spectrum takes sides of at most 2^28 voxels. Crop the input first");
    Geometry output = input;
    output.vector_field = false;
    output.unit = input.unit.empty() || !input.calibrated() ? "" : "1/" + input.unit;
    output.origin = {};
    PerAxis<double> corner;
    for (int axis = 0; axis < 3; ++axis) {
      const double side = input.calibrated() ? input.voxel_size()[axis] : 1;
      output.spacing[axis] = 1 / (side * static_cast<double>(extent[axis]));
      corner[axis] = -static_cast<double>(extent.centre()[axis]);
    }
    output.origin = output.world_position(corner);
    // Other sides are left to cuFFT, which needs a copy of the input and room of its own.
    const bool is_fast = periodic_grid(extent).size == extent;
    return {.output = output,
            .memory = float_volumes(extent, 3),
            .needs_finite_input = true,
            .takes_any_pitch = true,
            .gpu_scratch = float_volumes(extent, is_fast ? 0 : 2)};
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const;
};

class PowerRunner final : public Runner {
 public:
  PowerRunner(Device& device, Extent extent, const PowerSpectrum& settings)
      : device_(device),
        logarithmic_(settings.log),
        in_decibels_(settings.decibels),
        output_(device.allocate(extent)),
        // No grid has rows of one voxel, and a zero beside it leaves its frequency 0 as it is.
        convolver_(device.make_convolver({{extent.z, extent.y, std::max<Index>(extent.x, 2)}})),
        spectrum_(convolver_->make_spectrum()) {
    if (settings.window == Window::hann) windows_ = hann_windows(device, extent);
  }

  Channels result() override { return {result_}; }
  bool raises_alarm() const override { return true; }

 private:
  void advance(Monitor& monitor) override {
    ConstField source = item().field();
    const auto count = static_cast<double>(source.extent.count());
    if (windows_) {
      const auto mean = static_cast<float>(summarise(device_, source).sum() / count);
      generate(device_, output_.field(), Taper{source, windows_, mean});
      source = output_;
    }
    convolver_->transform(source, spectrum_);
    result_ = target_or(output_);
    generate(device_, result_,
             CentredPower{spectrum_, source.extent, static_cast<float>(1 / std::sqrt(count)),
                          logarithmic_, in_decibels_});
    if (logarithmic_ && summarise(device_, result_).sum() < 0.05 * count)
      monitor.warning(
          "most powers are far below 1, so --log shows next to nothing. Give --decibels in its "
          "place");
  }

  Device& device_;
  bool logarithmic_;
  bool in_decibels_;
  Buffer output_;
  Field result_;
  Buffer windows_;
  std::unique_ptr<Convolver> convolver_;
  Spectrum spectrum_;
};

std::unique_ptr<Runner> PowerSpectrum::prepare(Device& device, const Geometry& input,
                                               Monitor&) const {
  return std::make_unique<PowerRunner>(device, input.shape.extent(), *this);
}

}  // namespace

OperationType band_pass_operation() { return declare<BandPass>(); }
OperationType power_spectrum_operation() { return declare<PowerSpectrum>(); }

}  // namespace voxmill::internal::ops
