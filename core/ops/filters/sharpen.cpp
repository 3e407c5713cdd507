#include <algorithm>
#include <cmath>
#include <numbers>

#include "backend/loops.hpp"
#include "base/text.hpp"
#include "ops/companion.hpp"
#include "ops/convolution/scaling.hpp"
#include "ops/measure/shells.hpp"

namespace voxmill::internal::ops {
namespace {

// In angstroms. Coarser detail shows the molecule's shape, and not how it is blurred.
constexpr double coarsest_fitted = 10;

struct Sharpen {
  static constexpr auto name = "sharpen";
  static constexpr auto summary = "Sharpen a cryo-EM map by a B-factor, and weight it by its FSC";
  static constexpr auto example = "--b-factor -150 --resolution 3.5";
  static Traits traits() {
    return {.further_outputs = {
                {"curves", ValueKind::table, "the weight and the correlation at each frequency"}}};
  }

  std::optional<double> b_factor;
  std::optional<double> resolution;
  VolumeInput other;
  VolumeInput mask;

  void parameters(auto& visit) {
    visit("b-factor", b_factor,
          "Amplitudes are multiplied by exp(-B s^2 / 4), so a negative one sharpens",
          otherwise("fitted to the half maps")
              .unit("square angstroms")
              .starting_at("-100", {"other"}));
    visit("resolution", resolution, "Remove finer detail",
          above(0).unit("angstroms").otherwise("where the FSC falls to 0.143"));
    visit("other", other, "The second half map. The two are averaged, and weighted by their FSC",
          otherwise("none"));
    visit("mask", mask, "A soft mask, within which the FSC is found and the B-factor fitted",
          otherwise("none"));
  }

  void check(const Geometry& input, Monitor&) const {
    if (!b_factor && !other) throw UsageError("give --b-factor, or a second half map with --other");
    if (mask && !other) throw UsageError("--mask needs --other");
    if (!input.calibrated() || !metres_per(input.unit))
      throw Error(
          "sharpen needs the voxel size in a known unit. Give it, as in --spacing 1.06angstrom");
    if (other) require_same_sides(input, *other, "other");
    if (mask) require_same_sides(input, *mask, "mask");
  }

  Footprint footprint(const Geometry& input) const {
    return ShellSpectra::footprint(input, other ? 2 : 1);
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const;
};

class SharpenRunner final : public Runner {
 public:
  SharpenRunner(Device& device, const Geometry& input, Sharpen settings)
      : device_(device),
        settings_(std::move(settings)),
        spectra_(device, input, settings_.other ? 2 : 1),
        step_(spectra_.frequency(1) / convert_length(1, input.unit, "angstrom")),
        weights_(device, spectra_.shells.count) {}

  Channels result() override { return {result_}; }
  Row chosen() const override { return chosen_; }
  std::vector<Value> take_values() override { return {std::move(curves_)}; }

 private:
  // Guinier's plot: the slope of the logarithm of the weighted amplitudes, against s^2.
  double fitted_b_factor(const std::vector<ShellSums>& sums, const std::vector<float>& weights,
                         double last) const {
    double count = 0;
    double x = 0;
    double y = 0;
    double xx = 0;
    double xy = 0;
    for (auto shell = static_cast<Index>(std::ceil(1 / (coarsest_fitted * step_)));
         static_cast<double>(shell) <= last && shell < std::ssize(sums); ++shell) {
      const auto& [voxels, cross, powers] = sums[shell];
      const double amplitude =
          weights[shell] * std::sqrt((powers[0] + powers[1] + 2 * cross) / voxels);
      if (!(amplitude > 0)) continue;
      const double squared = std::pow(static_cast<double>(shell) * step_, 2);
      count += 1;
      x += squared;
      y += std::log(amplitude);
      xx += squared * squared;
      xy += squared * std::log(amplitude);
    }
    if (count < 4) {
      throw Error(
          "a B-factor is fitted to detail finer than {} angstroms, and the map reaches only "
          "{:.3g}. Give --b-factor",
          coarsest_fitted, 1 / (last * step_));
    }
    return to_digits(4 * (count * xy - x * y) / (count * xx - x * x), 4);
  }

  // Rosenthal and Henderson's: how well the average of the halves correlates with the truth.
  std::vector<ShellSums> weigh_by_fsc(std::vector<float>& weights, std::optional<double>& last,
                                      Monitor& monitor) {
    const ConstField mask = settings_.mask ? item().channels.at(2) : ConstField();
    const int exponent = safe_exponent(device_, item().field());
    for (std::size_t half = 0; half < 2; ++half)
      spectra_.transform(half, item().channels.at(half), mask, exponent);
    std::vector<ShellSums> sums = spectra_.sums();
    const std::vector<double> curve = correlations_of(sums);
    for (std::size_t shell = 1; shell < curve.size(); ++shell)
      weights[shell] = curve[shell] > 0
                           ? static_cast<float>(std::sqrt(2 * curve[shell] / (1 + curve[shell])))
                           : 0;
    curves_.columns.push_back({"correlation", curve});
    if (last) return sums;
    last = crossing(curve, 0.143);
    if (std::isnan(*last))
      throw Error(
          "the two half maps do not correlate at all. Check that they show the same thing, in the "
          "same place");
    chosen_.emplace_back("resolution", to_digits(1 / (*last * step_), 4));
    monitor.notice(fmt::format("using --resolution {:.4g}, where the FSC ends{}",
                               1 / (*last * step_), item().place()));
    return sums;
  }

  void advance(Monitor& monitor) override {
    std::vector<float> weights(weights_.size(), 1);
    std::vector<double> frequencies(weights.size());
    for (std::size_t shell = 0; shell < weights.size(); ++shell)
      frequencies[shell] = spectra_.frequency(static_cast<double>(shell));
    curves_ = {{{"frequency", frequencies}}, Table::Kind::curves};
    chosen_.clear();
    std::optional<double> last;
    if (settings_.resolution) last = 1 / (*settings_.resolution * step_);
    double b_factor = settings_.b_factor.value_or(0);
    if (settings_.other) {
      const std::vector<ShellSums> sums = weigh_by_fsc(weights, last, monitor);
      if (!settings_.b_factor) {
        b_factor = fitted_b_factor(sums, weights, last.value_or(0));
        chosen_.emplace_back("b-factor", b_factor);
        monitor.notice(fmt::format("using --b-factor {}{}", b_factor, item().place()));
      }
    }
    // A cosine over four shells, which ends at the Nyquist frequency at the latest.
    for (std::size_t shell = 1; shell < weights.size() && last; ++shell) {
      const double past =
          static_cast<double>(shell) - std::min(*last, static_cast<double>(weights.size()) - 3);
      weights[shell] *=
          past >= 2
              ? 0
              : static_cast<float>(1 - std::sin(std::numbers::pi / 4 * std::max(past, -2.0))) / 2;
    }
    curves_.columns.push_back({"weight", std::vector<double>(weights.begin(), weights.end())});
    weights_.write(weights);
    const Spectrum& gain = spectra_.spectra[0];
    generate(device_, gain.field(),
             ShellGain{spectra_.shells, -b_factor / 4 * step_ * step_, weights_.data()});
    ConstField map = item().field();
    if (settings_.other) {
      generate(device_, spectra_.scratch.field(), MaskedSum{map, item().channels.at(1), {}, 0.5F});
      map = spectra_.scratch;
    }
    result_ = target_or(spectra_.scratch);
    filter_at_safe_scale(device_, map, result_, [&](ConstField source, Field target) {
      spectra_.convolver->convolve(source, gain, Direction::forward, target);
    });
  }

  Device& device_;
  Sharpen settings_;
  ShellSpectra spectra_;
  // Of a shell, in cycles per angstrom.
  double step_;
  List<float> weights_;
  Field result_;
  Row chosen_;
  Table curves_;
};

std::unique_ptr<Runner> Sharpen::prepare(Device& device, const Geometry& input, Monitor&) const {
  return std::make_unique<SharpenRunner>(device, input, *this);
}

}  // namespace

OperationType sharpen_operation() { return declare<Sharpen>(); }

}  // namespace voxmill::internal::ops
