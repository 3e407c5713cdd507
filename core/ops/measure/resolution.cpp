#include <algorithm>
#include <cmath>

#include "backend/loops.hpp"
#include "kernels/fourier.hpp"
#include "ops/companion.hpp"
#include "ops/convolution/scaling.hpp"
#include "ops/filters/hann.hpp"
#include "ops/measure/shells.hpp"

namespace voxmill::internal::ops {
namespace {

// A runner that works out all of its results in one step.
template <class Work>
std::unique_ptr<Runner> finding(Work work) {
  class Finding final : public Runner {
   public:
    explicit Finding(Work step) : work_(std::move(step)) {}
    Channels result() override { return {}; }
    std::vector<Value> take_values() override { return std::move(found_.values); }
    std::vector<std::string> take_report() override { return std::move(found_.report); }

   private:
    void advance(Monitor&) override { found_ = work_(item()); }

    Work work_;
    Results found_;
  };
  return std::make_unique<Finding>(std::move(work));
}

// A curve against frequencies that are `step` apart, and the period at which it falls below a
// level.
struct Cutoff {
  double period;
  bool is_nyquist;

  Cutoff(const std::vector<double>& curve, double step, double level)
      : period(1 / (crossing(curve, level) * step)),
        is_nyquist(crossing(curve, level) == static_cast<double>(curve.size() - 1)) {}

  std::string text(std::string_view unit) const {
    if (std::isnan(period)) return "none, as even the coarsest detail is noise";
    return fmt::format("{:.4g} {}{}", period, unit,
                       is_nyquist ? ", which is the limit that the voxel size sets" : "");
  }
};

std::vector<double> multiples(double step, std::size_t count) {
  std::vector<double> all(count);
  for (std::size_t i = 0; i < count; ++i) all[i] = step * static_cast<double>(i);
  return all;
}

struct Fsc {
  static constexpr auto name = "fsc";
  static constexpr auto summary =
      "Correlate two independent volumes in shells of frequency, to find their resolution";
  static constexpr auto example = "fsc.csv --other half2.mrc";
  static Traits traits() {
    return {.family = Family::measurement,
            .gives = ValueKind::table,
            .input_name = "A",
            .input_help = "The first half map",
            .further_outputs = {
                {"resolution", ValueKind::table, "the resolution at 0.143 and at 0.5"}}};
  }

  VolumeInput other;
  VolumeInput mask;

  void parameters(auto& visit) {
    visit("other", other, "The second half map", required());
    visit("mask", mask, "Weights by which both are multiplied; its edge should be soft",
          otherwise("none"));
  }

  void check(const Geometry& input, Monitor&) const {
    require_same_sides(input, *other, "other");
    if (mask) require_same_sides(input, *mask, "mask");
  }

  static Footprint footprint(const Geometry& input) { return ShellSpectra::footprint(input, 2); }

  static std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) {
    return finding([&device, both = ShellSpectra(device, input, 2),
                    unit = length_unit(input)](const Item& item) mutable {
      const ConstField weights = item.channels.size() > 2 ? item.channels[2] : ConstField();
      for (std::size_t half = 0; half < 2; ++half)
        both.transform(half, item.channels[half], weights,
                       safe_exponent(device, item.channels[half]));
      const std::vector<double> curve = correlations_of(both.sums());
      Table levels;
      std::vector<std::string> report;
      for (const double level : {0.143, 0.5}) {
        const Cutoff cutoff(curve, both.frequency(1), level);
        levels.add({{"threshold", level}, {"resolution", cutoff.period}, {"unit", unit}});
        report.push_back(fmt::format("Resolution at {}: {}", level, cutoff.text(unit)));
      }
      const Table table{
          {{"frequency", multiples(both.frequency(1), curve.size())}, {"correlation", curve}},
          Table::Kind::curves};
      return Results{{table, levels}, report};
    });
  }
};

// The power of a volume by its frequency along z, without the sign, and by its ring.
class PowerByRing {
 public:
  explicit PowerByRing(const ShellSpectra& spectra)
      : planes(spectra.shells.grid.z / 2 + 1), rings(spectra.shells.count), cells_(planes * rings) {
    for (Index i = 0; const ShellSums& one : spectra.sums_by_plane()) {
      const Index z = i / rings;
      cells_[std::min(z, spectra.shells.grid.z - z) * rings + i++ % rings].merge(one);
    }
    corner_ = mean(planes * 3 / 4, planes, rings * 3 / 4, rings);
  }

  // Each point takes in its neighbours.
  std::vector<double> across(Index through_planes) const {
    return signal(rings, [&](Index ring) { return mean(0, through_planes, ring - 1, ring + 2); });
  }
  // The first rings are left out, since they show every flicker of the light.
  std::vector<double> along_z(Index through_rings) const {
    const Index first = through_rings > 4 ? 2 : 0;
    return signal(planes,
                  [&](Index plane) { return mean(plane, plane + 1, first, through_rings); });
  }

  Index planes;
  Index rings;

 private:
  // The share of the power that is not noise, which is the correlation that two such volumes would
  // have. The noise is the level at which the power ends, here or in the spectrum's far corner.
  std::vector<double> signal(Index count, const std::function<double(Index)>& power) const {
    const Index last = std::max<Index>(count / 5, 1);
    double end = 0;
    for (Index i = count - last; i < count; ++i) end += power(i) / static_cast<double>(last);
    std::vector<double> curve(count);
    for (Index i = 0; i < count; ++i)
      curve[i] = power(i) > 0 ? 1 - std::max(end, corner_) / power(i) : 0;
    return curve;
  }

  double mean(Index first_plane, Index end_plane, Index first_ring, Index end_ring) const {
    ShellSums all{};
    for (Index plane = first_plane; plane < std::min(end_plane, planes); ++plane) {
      for (Index ring = std::max<Index>(first_ring, 0); ring < std::min(end_ring, rings); ++ring)
        all.merge(cells_[plane * rings + ring]);
    }
    return all.powers[0] / all.count;
  }

  std::vector<ShellSums> cells_;
  double corner_;
};

struct Resolution {
  static constexpr auto name = "resolution";
  static constexpr auto summary = "Estimate a single image's resolution, across and along z";
  static constexpr auto example = "--save-curves curves.csv";
  static constexpr double level = 1.0 / 7;
  static Traits traits() {
    return {
        .family = Family::measurement,
        .gives = ValueKind::table,
        .further_outputs = {{"curves", ValueKind::table, "the share of signal at each frequency"}}};
  }

  static void parameters(auto&) {}

  static Footprint footprint(const Geometry& input) { return ShellSpectra::footprint(input, 1); }

  static Results judge(const ShellSpectra& spectra, double step_z, const std::string& unit) {
    const PowerByRing power(spectra);
    const auto part_of = [](const std::vector<double>& curve, double share) {
      const double end = crossing(curve, level);
      return std::isnan(end) ? 1 : std::llround(end * share) + 1;
    };
    // A widefield microscope passes the most along z at half of its cutoff across, and nothing on
    // the axis.
    std::vector<double> along_z = power.along_z(part_of(power.across(2), 0.5));
    std::vector<double> across = power.across(part_of(along_z, 0.25));
    const Cutoff in_plane(across, spectra.frequency(1), level);
    const Cutoff in_depth(along_z, step_z, level);
    std::vector report{"Across:  " + in_plane.text(unit)};
    if (along_z.size() > 1) report.push_back("Along z: " + in_depth.text(unit));

    // Each curve is NaN in the other's rows.
    std::vector<double> frequencies = multiples(spectra.frequency(1), across.size());
    std::ranges::copy(multiples(step_z, along_z.size()), std::back_inserter(frequencies));
    along_z.insert(along_z.begin(), across.size(), NAN);
    across.resize(along_z.size(), NAN);
    return {{Table::of({{"across", in_plane.period}, {"along_z", in_depth.period}, {"unit", unit}}),
             Table{{{"frequency", frequencies}, {"across", across}, {"along_z", along_z}},
                   Table::Kind::curves}},
            report};
  }

  static std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) {
    const Extent extent = input.shape.extent();
    return finding([&device, spectra = ShellSpectra(device, input, 1, true),
                    windows = hann_windows(device, extent),
                    step_z = 1 / (static_cast<double>(extent.z) * input.voxel_size().z),
                    unit = length_unit(input)](const Item& item) mutable {
      const ConstField image = item.field();
      const double mean =
          summarise(device, image).sum() / static_cast<double>(image.extent.count());
      generate(device, spectra.scratch.field(), Taper{image, windows, static_cast<float>(mean)});
      spectra.transform(0, spectra.scratch, {}, safe_exponent(device, image));
      return judge(spectra, step_z, unit);
    });
  }
};

}  // namespace

OperationType fsc_operation() { return declare<Fsc>(); }
OperationType resolution_operation() { return declare<Resolution>(); }

}  // namespace voxmill::internal::ops
