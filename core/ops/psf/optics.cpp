#include "ops/psf/optics.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "ops/psf/lens.hpp"

namespace voxmill::internal::ops {
namespace {

// A function of the radius, known at multiples of `step`.
struct Radial {
  std::vector<double> values;
  double step;

  // Catmull-Rom. The table must reach two steps further.
  double at(double radius) const {
    const double position = radius / step;
    const auto i = static_cast<Index>(position);
    const double t = position - static_cast<double>(i);
    const double a = values[std::abs(i - 1)];
    const double b = values[i];
    const double c = values[i + 1];
    const double d = values[i + 2];
    return b + t / 2 * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)));
  }
};

// One channel of a microscope. Lengths are in micrometres, and z counts from the focus.
class Instrument {
 public:
  Instrument(const Optics& optics, Index channel)
      : optics_(optics),
        detection_(optics, optics.wavelength.nanometres.at(channel) / 1000),
        focus_(detection_.find_focus()) {
    if (optics.microscope != Microscope::confocal) return;
    const std::vector<double>& lasers = optics.excitation.nanometres;
    illumination_.emplace(optics, lasers.at(lasers.size() == 1 ? 0 : channel) / 1000);
    pinhole_radius_ =
        (optics.pinholes.empty() ? optics.pinhole.value_or(1) : optics.pinholes.at(channel)) *
        detection_.airy_radius();
  }

  // How far from the centre the PSF matters.
  PerAxis<double> reach() const {
    const double airy = detection_.airy_radius();
    const double slope = std::min(detection_.cone_slope(), optics_.sheet_thickness ? 1.5 : 1.0);
    // Every plane of a widefield PSF holds the same light, so only a deep one can remove haze.
    double lengths = illumination_ ? std::clamp(4 * pinhole_radius_ / airy, 4.0, 16.0) : 16;
    if (optics_.model == PsfModel::gaussian) lengths = 2;
    const double stretch = std::max(focus_.length - detection_.ideal_length(), 0.0);
    double along = lengths * detection_.ideal_length() + 2 * stretch;
    if (optics_.sheet_thickness) along = std::min(along, 1.5 * *optics_.sheet_thickness);
    double across = 4 * airy + slope * along;
    if (illumination_) across = std::min(across, 4 * airy + 2 * pinhole_radius_);
    if (optics_.model == PsfModel::gaussian) across = 1.6 * airy;
    return {along, across, across};
  }

  Psf render(Extent extent, PerAxis<double> voxel, Monitor& monitor) {
    const Lens& sharpest = illumination_ && illumination_->airy_radius() < detection_.airy_radius()
                               ? *illumination_
                               : detection_;
    // One panel of quadrature spans this much.
    const PerAxis<double> panel{
        std::min(sharpest.ideal_length(), optics_.sheet_thickness.value_or(INFINITY)) * 0.75,
        sharpest.airy_radius() * 0.75, sharpest.airy_radius() * 0.75};
    step_ = sharpest.airy_radius() / 16;
    tabulate(extent, voxel, panel);
    PerAxis<std::vector<QuadratureNode>> nodes;
    for (int axis = 0; axis < 3; ++axis)
      nodes[axis] = quadrature(-voxel[axis] / 2, voxel[axis] / 2, panel[axis]);

    Psf psf(extent);
    parallel_for(extent.z, 1, [&](Index begin, Index end) {
      for (Index z = begin; z < end; ++z) {
        monitor.throw_if_cancelled();
        Radial plane{std::vector<double>(static_cast<std::size_t>(radii_)), step_};
        for (const auto& [within, weight] : nodes.z) {
          const std::vector<double> slice =
              profile(static_cast<double>(z - extent.centre().z) * voxel.z + within);
          for (Index i = 0; i < radii_; ++i) plane.values[i] += weight * slice[i];
        }
        draw(plane, voxel, nodes, z, psf);
      }
    });
    normalise(psf);
    return psf;
  }

 private:
  void tabulate(Extent extent, PerAxis<double> voxel, PerAxis<double> panel) {
    PerAxis<double> half;
    PerAxis<double> nodes;
    for (int axis = 0; axis < 3; ++axis) {
      half[axis] = (static_cast<double>(extent.centre()[axis]) + 0.5) * voxel[axis];
      nodes[axis] = static_cast<double>(extent[axis]) *
                    std::max(4 * std::ceil(voxel[axis] / panel[axis]), 1.0);
    }
    const double radius = std::hypot(half.y, half.x) + 4 * step_;
    const double outer = radius + pinhole_radius_ + 4 * step_;
    const double farthest = std::abs(focus_.z) + half.z;
    const double table = outer / step_ * detection_.cost_per_radius(outer, farthest);
    const double pixels = static_cast<double>(extent.z) * nodes.y * nodes.x;
    if (table > 5e7 || table * nodes.z > 1e11 || pixels > 2e10) {
      throw Error(
          "a PSF of {} voxels of {:.4g} x {:.4g} x {:.4g} um spans too many wavelengths to "
          "compute. Check the voxel size and its unit, or give a smaller --psf-size",
          to_string(extent), voxel.z, voxel.y, voxel.x);
    }
    radii_ = static_cast<Index>(radius / step_);
    detection_.tabulate(static_cast<Index>(outer / step_), step_, farthest);
    if (illumination_) illumination_->tabulate(radii_, step_, farthest);
  }

  std::vector<double> profile(double z) const {
    std::vector<double> detected = detection_.profile(focus_.z + z);
    if (optics_.sheet_thickness) {
      const double sheet = std::exp2(-std::pow(2 * z / *optics_.sheet_thickness, 2));
      for (double& value : detected) value *= sheet;
    }
    if (!illumination_) return detected;
    const Radial spot{std::move(detected), step_};
    std::vector<double> excited = illumination_->profile(focus_.z + z);
    const auto rings = quadrature(0, pinhole_radius_, 10 * step_);
    const int spokes = 4 + static_cast<int>(pinhole_radius_ / step_ / 2);
    std::vector<double> cosines(spokes);
    for (int spoke = 0; spoke < spokes; ++spoke)
      cosines[spoke] = std::cos(std::numbers::pi * (spoke + 0.5) / spokes);
    for (Index i = 0; i < radii_; ++i) {
      // The light that passes a pinhole which is this far off the emitter.
      const double r = static_cast<double>(i) * step_;
      double passed = 0;
      for (const auto& [s, weight] : rings) {
        for (const double cosine : cosines)
          passed +=
              weight * (s > 0 ? s : 1) * spot.at(std::sqrt(r * r + s * s - 2 * r * s * cosine));
      }
      excited[i] *= passed;
    }
    return excited;
  }

  static void draw(const Radial& plane, PerAxis<double> voxel,
                   const PerAxis<std::vector<QuadratureNode>>& nodes, Index z, Psf& psf) {
    const Point centre = psf.extent.centre();
    for_each_point({1, centre.y + 1, centre.x + 1}, [&](Point off) {
      double sum = 0;
      for (const QuadratureNode& row : nodes.y) {
        const double y = static_cast<double>(off.y) * voxel.y + row.position;
        for (const QuadratureNode& column : nodes.x) {
          const double x = static_cast<double>(off.x) * voxel.x + column.position;
          sum += row.weight * column.weight * plane.at(std::sqrt(y * y + x * x));
        }
      }
      for (const Index y : {centre.y - off.y, centre.y + off.y}) {
        for (const Index x : {centre.x - off.x, centre.x + off.x}) {
          if (y < psf.extent.y && x < psf.extent.x) psf[{z, y, x}] = static_cast<float>(sum);
        }
      }
    });
  }

  const Optics& optics_;
  Lens detection_;
  Lens::Focus focus_;
  std::optional<Lens> illumination_;
  double pinhole_radius_ = 0;
  double step_ = 0;
  Index radii_ = 0;
};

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
  if (model != PsfModel::gibson_lanni && (sample_index || depth > 0))
    throw UsageError("--sample-index and --depth need --model gibson-lanni");
  if (sample_index.value_or(*immersion_index) != *immersion_index && depth == 0)
    throw about(
        "depth",
        UsageError("--sample-index has no effect at the coverslip; give a --depth above 0"));
  const auto lasers = std::ssize(excitation.nanometres);
  if (microscope == Microscope::confocal && lasers != 1 && lasers != channels())
    throw about(
        "excitation",
        UsageError("--microscope confocal needs one --excitation, or one for each --wavelength"));
  if (microscope != Microscope::confocal && (lasers > 0 || pinhole.value_or(1) != 1))
    throw about("microscope", UsageError("--excitation and --pinhole need --microscope confocal"));
  if ((microscope == Microscope::light_sheet) != sheet_thickness.has_value())
    throw about(sheet_thickness ? "microscope" : "sheet-thickness",
                UsageError("--microscope light-sheet and --sheet-thickness need each other"));
}

Extent psf_extent(const Optics& optics, const Geometry& image) {
  optics.check();
  const PerAxis<double> voxel = voxel_in_micrometres(image);
  Extent extent(1, 1, 1);
  for (Index channel = 0; channel < optics.channels(); ++channel) {
    const PerAxis<double> reach = Instrument(optics, channel).reach();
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

std::vector<Psf> compute_psfs(const Optics& optics, const Geometry& image, Monitor& monitor) {
  const Extent extent = psf_extent(optics, image);
  std::vector<Psf> channels;
  channels.reserve(optics.wavelength.nanometres.size());
  for (Index channel = 0; channel < optics.channels(); ++channel) {
    channels.push_back(
        Instrument(optics, channel).render(extent, voxel_in_micrometres(image), monitor));
  }
  return channels;
}

}  // namespace voxmill::internal::ops
