#include "ops/psf/instrument.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/parallel.hpp"

namespace voxmill::internal::ops {
namespace {

using std::numbers::pi;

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

void draw(const Radial& plane, PerAxis<double> voxel,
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

double micrometres(const Wavelengths& light, Index channel) {
  return light.nanometres.at(light.nanometres.size() == 1 ? 0 : channel) / 1000;
}

Lens lens_for(const Optics& optics, Index channel, const Wavelengths& light,
              Lens::Beam beam = Lens::Beam::spot) {
  const Wavelengths& measure =
      optics.microscope == Microscope::two_photon ? optics.excitation : optics.wavelength;
  return {optics, micrometres(light, channel),
          optics.aberration.of(channel).value_or(0) * micrometres(measure, channel), beam};
}

}  // namespace

Instrument::Instrument(const Optics& optics, Index channel)
    : optics_(optics),
      imaging_(lens_for(
          optics, channel,
          optics.microscope == Microscope::two_photon ? optics.excitation : optics.wavelength)),
      focus_(imaging_.find_focus()) {
  if (!optics.has_pinhole()) return;
  illumination_ = lens_for(optics, channel, optics.excitation);
  pinhole_radius_ =
      (optics.pinholes.empty() ? optics.pinhole.value_or(1) : optics.pinholes.at(channel)) *
      imaging_.airy_radius();
  if (optics.microscope == Microscope::sted)
    depletion_ = lens_for(optics, channel, optics.depletion, Lens::Beam::doughnut);
  if (optics.microscope == Microscope::spinning_disk) {
    const double spacing = 2 * pinhole_radius_ * optics.pinhole_spacing.value_or(5);
    cell_radius_ = spacing * std::sqrt(std::numbers::sqrt3 / 2 / pi);
  }
}

const Lens& Instrument::sharpest() const {
  return illumination_ && illumination_->airy_radius() < imaging_.airy_radius() ? *illumination_
                                                                                : imaging_;
}

double Instrument::narrowing() const { return std::sqrt(1 + optics_.sted_factor.value_or(0)); }

PerAxis<double> Instrument::reach() const {
  const double airy = imaging_.airy_radius();
  const double slope = std::min(imaging_.cone_slope(), optics_.sheet_thickness ? 1.5 : 1.0);
  const bool sections = optics_.has_laser() && cell_radius_ == 0;
  // Every plane of a widefield PSF holds the same light, so only a deep one can remove haze.
  double lengths = sections ? std::clamp(4 * pinhole_radius_ / airy, 4.0, 16.0) : 16;
  if (optics_.model == PsfModel::gaussian) lengths = 2;
  const double stretch = std::max(focus_.length - imaging_.ideal_length(), 0.0);
  double along = lengths * imaging_.ideal_length() + 2 * stretch;
  if (optics_.sheet_thickness) along = std::min(along, 1.5 * *optics_.sheet_thickness);
  double across = 4 * airy + slope * along;
  if (sections) across = std::min(across, 4 * airy + 2 * pinhole_radius_);
  if (optics_.model == PsfModel::gaussian) across = 1.6 * airy;
  return {along, across, across};
}

PerAxis<double> Instrument::core_reach() const {
  const double across = 10 * imaging_.airy_radius();
  return {5 * imaging_.ideal_length(), across, across};
}

PerAxis<double> Instrument::nyquist_voxel() const {
  const double gain = optics_.microscope == Microscope::two_photon ? std::numbers::sqrt2 : 1;
  const double across = imaging_.airy_radius() / (0.61 * 4) / gain;
  return {imaging_.ideal_length() / (0.886 * 2) / gain, across, across};
}

Psf Instrument::render(Extent extent, PerAxis<double> voxel, Monitor& monitor) {
  const double spot = sharpest().airy_radius() / narrowing();
  // One panel of quadrature spans this much.
  const PerAxis<double> panel{
      std::min(sharpest().ideal_length(), optics_.sheet_thickness.value_or(INFINITY)) * 0.75,
      spot * 0.75, spot * 0.75};
  step_ = spot / 16;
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
  return psf;
}

void Instrument::tabulate(Extent extent, PerAxis<double> voxel, PerAxis<double> panel) {
  PerAxis<double> half;
  PerAxis<double> nodes;
  for (int axis = 0; axis < 3; ++axis) {
    half[axis] = (static_cast<double>(extent.centre()[axis]) + 0.5) * voxel[axis];
    nodes[axis] =
        static_cast<double>(extent[axis]) * std::max(4 * std::ceil(voxel[axis] / panel[axis]), 1.0);
  }
  const double radius = std::hypot(half.y, half.x) + 4 * step_;
  const double outer = radius + pinhole_radius_ + 4 * step_;
  const double farthest = std::abs(focus_.z) + half.z;
  const double table = outer / step_ * imaging_.cost_per_radius(outer, farthest);
  const double pixels = static_cast<double>(extent.z) * nodes.y * nodes.x;
  if (table > 5e7 || table * nodes.z > 1e11 || pixels > 2e10) {
    throw Error(
        "a PSF of {} voxels of {:.4g} x {:.4g} x {:.4g} um spans too many wavelengths to "
        "compute. Check the voxel size and its unit, or give a smaller --psf-size",
        to_string(extent), voxel.z, voxel.y, voxel.x);
  }
  radii_ = static_cast<Index>(radius / step_);
  imaging_.tabulate(static_cast<Index>(outer / step_), step_, farthest);
  if (illumination_)
    illumination_->tabulate(std::max(radii_, static_cast<Index>(cell_radius_ / step_) + 4), step_,
                            farthest);
  if (!depletion_) return;
  depletion_->tabulate(std::max(radii_, static_cast<Index>(depletion_->airy_radius() / step_)),
                       step_, farthest);
  crest_ = std::ranges::max(depletion_->profile(focus_.z));
}

std::vector<double> Instrument::excitation(const Lens& laser, double z) const {
  std::vector<double> excited = laser.profile(focus_.z + z);
  if (cell_radius_ > 0) {
    // As much light comes in from the other pinholes as this one's cone sends out of its cell.
    const Radial cone{excited, step_};
    double within = 0;
    for (const auto& [r, weight] : quadrature(0, cell_radius_, 4 * step_))
      within += 2 * pi * r * cone.at(r) * weight * cell_radius_;
    const double stray = std::max(laser.power() - within, 0.0);
    for (double& value : excited) value += stray / (pi * cell_radius_ * cell_radius_);
  }
  excited.resize(radii_);
  if (depletion_) {
    const std::vector<double> doughnut = depletion_->profile(focus_.z + z);
    for (Index i = 0; i < radii_; ++i)
      excited[i] *= std::exp2(-optics_.sted_factor.value_or(0) * doughnut[i] / crest_);
  }
  return excited;
}

std::vector<double> Instrument::profile(double z) const {
  std::vector<double> detected = imaging_.profile(focus_.z + z);
  if (optics_.sheet_thickness) {
    const double sheet = std::exp2(-std::pow(2 * z / *optics_.sheet_thickness, 2));
    for (double& value : detected) value *= sheet;
  }
  if (optics_.microscope == Microscope::two_photon) {
    for (double& value : detected) value *= value;
  }
  if (!illumination_) return detected;
  const Radial spot{std::move(detected), step_};
  std::vector<double> excited = excitation(*illumination_, z);
  const auto rings = quadrature(0, pinhole_radius_, 10 * step_);
  const int spokes = 4 + static_cast<int>(pinhole_radius_ / step_ / 2);
  std::vector<double> cosines(spokes);
  for (int spoke = 0; spoke < spokes; ++spoke)
    cosines[spoke] = std::cos(pi * (spoke + 0.5) / spokes);
  for (Index i = 0; i < radii_; ++i) {
    // The light that passes a pinhole which is this far off the emitter.
    const double r = static_cast<double>(i) * step_;
    double passed = 0;
    for (const auto& [s, weight] : rings) {
      for (const double cosine : cosines)
        passed += weight * (s > 0 ? s : 1) * spot.at(std::sqrt(r * r + s * s - 2 * r * s * cosine));
    }
    excited[i] *= passed;
  }
  return excited;
}

}  // namespace voxmill::internal::ops
