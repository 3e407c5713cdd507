#include <algorithm>

#include "cli/commands.hpp"
#include "cli/read_flags.hpp"
#include "cli/write_flags.hpp"
#include "ops/psf/beads.hpp"
#include "ops/psf/optics.hpp"
#include "volume/statistics.hpp"

namespace voxmill::internal {
namespace {

struct VoxelFlag {
  std::optional<Lengths> spacing;

  void parameters(auto& visit) {
    visit("spacing", spacing, "The voxel size with its unit, such as 0.3,0.1,0.1um",
          above(0).required());
  }
};

struct BeadFlags {
  std::optional<Counts> size;

  void parameters(auto& visit) {
    visit("psf-size", size, "The result's size in voxels",
          at_least(1).at_most(1024).otherwise("enough for the beads"));
  }
};

void print_widths(const Psf& psf, const Geometry& geometry, Terminal& terminal) {
  const PerAxis<double> voxels = half_maximum_widths(psf);
  std::string line =
      fmt::format("FWHM z,y,x: {:.2f}, {:.2f}, {:.2f} voxels", voxels.z, voxels.y, voxels.x);
  if (geometry.calibrated() && !geometry.unit.empty()) {
    const PerAxis<double> size = geometry.voxel_size();
    line += fmt::format(" = {:.4g}, {:.4g}, {:.4g} {}", voxels.z * size.z, voxels.y * size.y,
                        voxels.x * size.x, geometry.unit);
  }
  terminal.print(line);
}

// `notes` holds a line for each channel, or nothing.
void write_and_report(const Call& call, const std::vector<Psf>& channels, const Geometry& geometry,
                      const std::vector<std::string>& notes) {
  write_volume(call.operands.back(), psf_volume(channels, geometry),
               call.flags<OverwriteFlag>().options(), call.terminal);
  call.terminal.print(fmt::format("Size:       {} voxels", to_string(channels[0].extent)));
  for (std::size_t c = 0; c < channels.size(); ++c) {
    if (channels.size() > 1) call.terminal.print(fmt::format("Channel {}", c));
    if (!notes.empty()) call.terminal.print(notes[c]);
    print_widths(channels[c], geometry, call.terminal);
  }
}

void run_psf(const Call& call) {
  const auto optics = call.flags<Optics>();
  const ReadOptions voxel = ReadFlags{.spacing = call.flags<VoxelFlag>().spacing}.options();
  const PerAxis<double> size = voxel.spacing.value_or(PerAxis<double>{});
  constexpr Index boundless = 1 << 19;
  const Geometry geometry{.shape = Shape::of({boundless, boundless, boundless}),
                          .spacing = {size.z, size.y, size.x},
                          .unit = voxel.spacing_unit};
  check_output(call.operands[0], call.flags<OverwriteFlag>().options());
  write_and_report(call, compute_psfs(optics, geometry, call.terminal), geometry, {});
}

void run_prepare_psf(const Call& call) {
  std::optional<Extent> size;
  if (const auto sides = call.flags<BeadFlags>().size) size.emplace(sides->z, sides->y, sides->x);
  check_output(call.operands[1], call.flags<OverwriteFlag>().options());
  const Volume stack =
      read_volume(call.operands[0], call.flags<ReadFlags>().options(), call.terminal);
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
  std::vector<Psf> channels;
  std::vector<std::string> notes;
  Extent largest;
  for (Index c = 0; c < stack.shape().c; ++c) {
    BeadAverage average = average_beads(stack.view(0, c), size, call.terminal);
    notes.push_back(fmt::format("Beads:      {} used of {} found, on a background of {:.4g}",
                                average.used, average.found, average.background));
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
  write_and_report(call, channels, stack.geometry(), notes);
}

}  // namespace

Command psf_command() {
  return {
      .name = "psf",
      .summary = "Compute a microscope's point spread function from its optics",
      .group = "Commands",
      .example =
          "psf.tif --na 1.4 --wavelength 520 --immersion-index 1.518 --spacing 0.2,0.065,0.065um",
      .operands = {{"OUT", "The file to write; its extension chooses the format"}},
      .parameters = flags_of<VoxelFlag, Optics, OverwriteFlag>(),
      .run = run_psf};
}

Command prepare_psf_command() {
  return {.name = "prepare-psf",
          .summary = "Make a clean, centred point spread function from images of beads",
          .group = "Commands",
          .example = "beads.tif psf.tif",
          .operands = {{"IN", "A stack of beads, or a raw PSF"},
                       {"OUT", "The file to write; its extension chooses the format"}},
          .parameters = flags_of<BeadFlags, OverwriteFlag, ReadFlags>(),
          .run = run_prepare_psf};
}

}  // namespace voxmill::internal
