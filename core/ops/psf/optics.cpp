#include "ops/psf/optics.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "ops/psf/instrument.hpp"

namespace voxmill::internal::ops {
namespace {

// Zero on an axis that has one voxel and no spacing.
PerAxis<double> voxel_in_micrometres(const Geometry& image) {
  const auto metres = metres_per(image.unit);
  if (!metres || !image.calibrated()) {
    throw UsageError(
        "computing a PSF needs the voxel size in a known unit. Give it with --spacing Z,Y,X, such "
        "as 0.3,0.1,0.1um");
  }
  PerAxis<double> voxel;
  for (int axis = 0; axis < 3; ++axis)
    voxel[axis] = image.spacing[axis].value_or(0) * *metres * 1e6;
  return voxel;
}

}  // namespace

void describe(const Wavelengths&, Parameter& parameter) { parameter.kind = ParameterKind::text; }

void read(const Given& given, Wavelengths& value) {
  for (std::string_view piece : split(given.argument.text, ',')) {
    if (piece.ends_with("nm")) piece.remove_suffix(2);
    value.nanometres.push_back(given.real(piece));
  }
}

bool Optics::is_given() const {
  Optics plain = *this;
  if (microscope == Microscope::widefield) plain.microscope.reset();
  if (pinhole == 1) plain.pinhole.reset();
  return plain != Optics{};
}

void Optics::check() const {
  if (!na || channels() == 0 || !immersion_index)
    throw UsageError("computing a PSF needs --na, --wavelength and --immersion-index");
  if (*na >= *immersion_index) {
    throw UsageError("--na ({}) must be below --immersion-index ({})", *na, *immersion_index);
  }
  if (!follows_rays() && (sample_index || depth > 0))
    throw UsageError("--sample-index and --depth need --model gibson-lanni or vectorial");
  if (!follows_rays() &&
      (aberration || microscope == Microscope::sted || microscope == Microscope::spinning_disk))
    throw UsageError(
        "--aberration, STED and a spinning disk need --model gibson-lanni or vectorial");
  aberration.check("aberration", channels());
  const auto needs = [&](bool is_needed, std::string_view flag, const Wavelengths& light) {
    const Index count = std::ssize(light.nanometres);
    if (!is_needed || count == 1 || count == channels()) return;
    throw about(std::string(flag),
                UsageError("--microscope {} needs one --{}, or one for each --wavelength",
                           microscope_name(microscope.value_or(Microscope{})), flag));
  };
  needs(has_laser(), "excitation", excitation);
  needs(microscope == Microscope::sted, "depletion", depletion);
  if ((!has_laser() && !excitation.nanometres.empty()) ||
      (!has_pinhole() && pinhole.value_or(1) != 1)) {
    throw about("microscope", UsageError("--excitation and --pinhole need --microscope confocal, "
                                         "or another that has a laser or a pinhole"));
  }
  if ((microscope == Microscope::sted) != sted_factor.has_value() ||
      (!sted_factor && !depletion.nanometres.empty()))
    throw UsageError("--microscope sted, --depletion and --sted-factor need each other");
  if (pinhole_spacing && microscope != Microscope::spinning_disk)
    throw about("microscope", UsageError("--pinhole-spacing needs --microscope spinning-disk"));
  if ((microscope == Microscope::light_sheet) != sheet_thickness.has_value())
    throw about(sheet_thickness ? "microscope" : "sheet-thickness",
                UsageError("--microscope light-sheet and --sheet-thickness need each other"));
}

void Optics::check_depth() const {
  if (is_mismatched() && depth == 0)
    throw about(
        "depth",
        UsageError("--sample-index has no effect at the coverslip; give a --depth above 0"));
}

Extent psf_extent(const Optics& optics, const Geometry& image) {
  optics.check();
  const PerAxis<double> voxel = voxel_in_micrometres(image);
  Extent extent(1, 1, 1);
  // A fitted aberration must not change the plan.
  Optics nominal = optics;
  nominal.aberration = {};
  for (Index channel = 0; channel < optics.channels(); ++channel) {
    const PerAxis<double> reach = Instrument(nominal, channel).reach();
    for (int axis = 0; axis < 3; ++axis) {
      if (voxel[axis] == 0) continue;
      const double half = std::min(std::ceil(reach[axis] / voxel[axis]),
                                   static_cast<double>(image.shape.extent()[axis] - 1));
      extent[axis] = optics.size ? (*optics.size)[axis]
                                 : std::max(extent[axis], 2 * static_cast<Index>(half) + 1);
    }
  }
  if (checked_product({extent.z, extent.y, extent.x}) > Index{1} << 28) {
    throw Error(
        "the PSF would be {} voxels, which is too large. Check the voxel size and its unit, or "
        "give "
        "a smaller --psf-size",
        to_string(extent));
  }
  return extent;
}

Extent core_extent(const Optics& optics, const Geometry& image) {
  Extent extent = psf_extent(optics, image);
  const PerAxis<double> voxel = voxel_in_micrometres(image);
  const PerAxis<double> reach = Instrument(optics, 0).core_reach();
  for (int axis = 0; axis < 3; ++axis) {
    if (extent[axis] == 1) continue;
    const double half = std::min(std::ceil(reach[axis] / voxel[axis]), 48.0);
    extent[axis] = std::min(extent[axis], 2 * static_cast<Index>(half) + 1);
  }
  return extent;
}

Psf unnormalised_psf(const Optics& optics, Index channel, Extent extent, const Geometry& image,
                     Monitor& monitor) {
  return Instrument(optics, channel).render(extent, voxel_in_micrometres(image), monitor);
}

void warn_of_mismatch(const Optics& optics, const Geometry& image, bool deconvolves,
                      Monitor& monitor) {
  optics.check();
  if (optics.depth > 0 && !optics.sample_index) {
    monitor.warning(
        "--depth changes nothing without --sample-index, such as 1.33 for water or 1.47 for "
        "glycerol");
  }
  const PerAxis<double> voxel = voxel_in_micrometres(image);
  const auto& lengths = optics.wavelength.nanometres;
  const PerAxis<double> needed =
      Instrument(optics, std::ranges::min_element(lengths) - lengths.begin()).nyquist_voxel();
  const auto text = [](PerAxis<double> size) {
    return fmt::format("{:.3g} x {:.3g} x {:.3g} um", size.z, size.y, size.x);
  };
  const double across = std::max(voxel.y, voxel.x) / needed.x;
  const double along = image.shape.z > 1 ? voxel.z / needed.z : 0;
  const bool is_too_fine = across > 0 && across < 1.0 / 50;
  if (is_too_fine || across > 100) {
    const std::string problem = fmt::format(
        "the voxel size is {}, and these optics suit one of about {}. Its unit is probably wrong; "
        "--spacing sets it",
        text(voxel), text(needed));
    // The PSF would be flat, and all light would be put outside the image.
    if (is_too_fine && deconvolves) throw Error("{}", problem);
    monitor.warning(problem);
  } else if (std::max(across, along) > 1.6) {
    monitor.warning(fmt::format(
        "the stack is undersampled: its voxel is {}, and these optics need {} or less. Detail "
        "finer than the voxel cannot be restored, so take finer steps if you can",
        text(voxel), text(needed)));
  }
}

std::vector<Psf> compute_psfs(const Optics& optics, const Geometry& image, Monitor& monitor) {
  const Extent extent = psf_extent(optics, image);
  optics.check_depth();
  std::vector<Psf> channels;
  for (Index channel = 0; channel < optics.channels(); ++channel)
    normalise(channels.emplace_back(unnormalised_psf(optics, channel, extent, image, monitor)));
  return channels;
}

}  // namespace voxmill::internal::ops
