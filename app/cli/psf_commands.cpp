#include "cli/commands.hpp"
#include "ops/psf/optics.hpp"
#include "batch/flags/psf_flags.hpp"
#include "batch/flags/read_flags.hpp"
#include "batch/flags/write_flags.hpp"

namespace voxmill::internal::cli {
namespace {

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
  const Geometry geometry = call.flags<VoxelFlag>().boundless_image();
  check_output(call.operands[0], call.flags<OverwriteFlag>().options());
  write_and_report(call, compute_psfs(optics, geometry, call.terminal), geometry, {});
}

void run_prepare_psf(const Call& call) {
  const auto flags = call.flags<BeadFlags>();
  check_output(call.operands[1], call.flags<OverwriteFlag>().options());
  const Volume stack =
      read_volume(call.operands[0], call.flags<ReadFlags>().options(), call.terminal);
  const auto [channels, notes] = flags.average(stack, call.terminal);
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

}  // namespace voxmill::internal::cli
