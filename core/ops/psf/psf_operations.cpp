#include <algorithm>
#include <cmath>

#include "ops/declaration.hpp"
#include "ops/deconvolution/bead_size.hpp"
#include "ops/psf/beads.hpp"
#include "ops/psf/optics.hpp"
#include "ops/psf/skew.hpp"

namespace voxmill::internal::ops {
namespace {

Traits psf_traits(std::string input_help = "") {
  return {.family = Family::deconvolution,
          .input_help = std::move(input_help),
          .further_outputs = {
              {"widths", ValueKind::table, "each channel's full width at half maximum"}}};
}

// `notes` holds a line for each channel, or nothing.
Results results_of(const std::vector<Psf>& channels, const Geometry& geometry,
                   const std::vector<std::string>& notes = {}) {
  std::vector report{fmt::format("Size:       {} voxels", to_string(channels[0].extent))};
  const bool has_unit = geometry.calibrated() && !geometry.unit.empty();
  const PerAxis<double> size = has_unit ? geometry.voxel_size() : PerAxis<double>{1, 1, 1};
  Table widths;
  for (Index c = 0; c < std::ssize(channels); ++c) {
    if (channels.size() > 1) report.push_back(fmt::format("Channel {}", c));
    if (!notes.empty()) report.push_back(notes[c]);
    const auto [z, y, x] = half_maximum_widths(channels[c]);
    report.push_back(fmt::format("FWHM z,y,x: {:.2f}, {:.2f}, {:.2f} voxels", z, y, x));
    if (has_unit) {
      report.back() += fmt::format(" = {:.4g}, {:.4g}, {:.4g} {}", z * size.z, y * size.y,
                                   x * size.x, geometry.unit);
    }
    widths.add({{"channel", c},
                {"fwhm_z", z * size.z},
                {"fwhm_y", y * size.y},
                {"fwhm_x", x * size.x},
                {"unit", has_unit ? geometry.unit : "voxels"}});
  }
  return {{std::make_shared<const Volume>(psf_volume(channels, geometry)), widths}, report};
}

struct ComputePsf {
  static constexpr auto name = "psf";
  static constexpr auto summary = "Compute a microscope's point spread function from its optics";
  static constexpr auto example =
      "--na 1.4 --wavelength 520 --immersion-index 1.518 --spacing 0.2,0.065,0.065um";
  static Traits traits() { return psf_traits(); }

  std::optional<Lengths> spacing;
  VolumeInput like;
  Optics optics;
  Skew skew;

  void parameters(auto& visit) {
    visit("spacing", spacing, "The voxel size with its unit, such as 0.3,0.1,0.1um",
          above(0).otherwise("that of --like"));
    visit("like", like, "A volume whose file has the voxel size and the optics");
    optics.parameters(visit);
    skew.parameters(visit);
  }

  Results compute(Monitor& monitor) const {
    if (!spacing && !like)
      throw about(
          "spacing",
          UsageError("--spacing Z,Y,X is required, such as 0.3,0.1,0.1um, or else --like FILE"));
    // An image too large to limit the PSF's size.
    constexpr Index boundless = 1 << 19;
    Geometry image = with_extent(like ? *like : Geometry(), {boundless, boundless, boundless});
    if (spacing) {
      const auto [z, y, x] = spacing->in_one_unit("spacing");
      image.spacing = {z, y, x};
      image.unit = spacing->unit.x;
    } else if (!image.spacing.z && like->shape.z == 1) {
      image.shape.z = 1;
    }
    const CompletedOptics completed(optics, image, Picks{"channels", ":"}.channels_of(image));
    completed.announce(monitor);
    skew.check(image);
    warn_of_mismatch(completed.optics, skew.upright(image), false, monitor);
    std::vector<Psf> channels = compute_psfs(completed.optics, skew.upright(image), monitor);
    for (Psf& channel : channels) {
      if (skew) normalise(channel = skew.sheared(channel, image));
    }
    image.directions.reset();
    return results_of(channels, skew.stated_in(image));
  }
};

struct PreparePsf {
  static constexpr auto name = "prepare-psf";
  static constexpr auto summary =
      "Make a clean, centred point spread function from images of beads";
  static constexpr auto example = "";
  static Traits traits() { return psf_traits("A stack of beads, or a raw PSF"); }

  std::optional<Counts> sides;
  std::optional<Lengths> bead_diameter;
  Skew skew;

  void parameters(auto& visit) {
    visit("psf-size", sides, "The result's size in voxels",
          at_least(1).at_most(1024).otherwise("enough for the beads"));
    visit("bead-diameter", bead_diameter,
          "The beads' own size, such as 100nm, which is then removed",
          above(0).otherwise("a point"));
    skew.parameters(visit);
  }

  Results compute(const Volume& stack, Monitor& monitor) const {
    std::optional<Extent> size;
    if (sides) size.emplace(sides->z, sides->y, sides->x);
    if (stack.shape().t > 1) {
      throw Error("the input has {} time points, and must have one. If they are planes, use --axes",
                  stack.shape().t);
    }
    if (const Index count = statistics_of(stack).not_finite; count > 0) {
      throw Error(
          "the input holds NaN or infinity in {} of its voxels. Replace them first, with 'voxmill "
          "convert --replace-nan VALUE'",
          count);
    }
    skew.check(stack.geometry());
    std::vector<Psf> channels;
    std::vector<std::string> notes;
    Extent largest;
    for (Index c = 0; c < stack.shape().c; ++c) {
      BeadAverage average =
          average_beads(stack.view(0, c), skew.shear(stack.geometry()), size, monitor);
      notes.push_back(fmt::format("Beads:      {} used of {} found, on a background of {:.4g}",
                                  average.used, average.found, average.background));
      if (bead_diameter)
        remove_bead_size(average.psf, *bead_diameter, skew.upright(stack.geometry()), monitor);
      if (skew) normalise(average.psf = skew.sheared(average.psf, stack.geometry()));
      for (int axis = 0; axis < 3; ++axis)
        largest[axis] = std::max(largest[axis], average.psf.extent[axis]);
      channels.push_back(std::move(average.psf));
    }
    for (Psf& channel : channels) {
      PerAxis<Sampling> padded;
      for (int axis = 0; axis < 3; ++axis)
        padded[axis] = {largest[axis], static_cast<double>(channel.extent.centre()[axis])};
      channel = resampled(channel, padded);
    }
    if (!size) trim_margins(channels);
    return results_of(channels, skew.stated_in(stack.geometry()), notes);
  }
};

}  // namespace

OperationType psf_operation() { return declare<ComputePsf>(); }
OperationType prepare_psf_operation() { return declare<PreparePsf>(); }

}  // namespace voxmill::internal::ops
