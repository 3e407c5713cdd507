#pragma once

#include <complex>
#include <vector>

#include <array>
#include "ops/psf/optics.hpp"

// Diffraction by a round pupil. Lengths are in micrometres.

namespace voxmill::internal::ops {

struct QuadratureNode {
  double position;
  double weight;
};

// Gauss-Legendre nodes that average over [low, high], in panels no wider than `panel`.
std::vector<QuadratureNode> quadrature(double low, double high, double panel);

// An objective at one wavelength. z grows as the focus moves deeper into the specimen.
class Lens {
 public:
  // A doughnut's phase winds once round the pupil, which leaves the axis dark.
  enum class Beam { spot, doughnut };

  // `aberration` is the spherical one, as a root mean square path.
  Lens(const Optics& optics, double wavelength, double aberration, Beam beam = Beam::spot);

  // To the first dark ring.
  double airy_radius() const { return 0.61 * wavelength_ / na_; }
  // The axial full width at half maximum with no aberration.
  double ideal_length() const;
  // How fast the cone of light widens with z.
  double cone_slope() const;

  struct Focus {
    double z;
    double length;  // the axial full width at half maximum
  };
  Focus find_focus() const;

  // Prepares `profile` for radii of 0, step, ... and for |z| up to `farthest`.
  void tabulate(Index radii, double step, double farthest);
  // How many values `tabulate` would compute for each radius.
  double cost_per_radius(double radius, double farthest) const;
  // The intensity at those radii, on an arbitrary scale that is the same for every z.
  std::vector<double> profile(double z) const;
  // Its integral over any whole plane.
  double power() const;

 private:
  // A ring of the pupil.
  struct Zone {
    double lateral;  // wave number
    double axial;    // wave number
    double width;    // in the lateral wave number
    // Of the field's parts, which wind round the axis 0, 1 and 2 times. A scalar field has one.
    std::array<std::complex<double>, 3> amplitude;
  };

  Index parts() const { return model_ == PsfModel::vectorial ? 3 : 1; }
  std::vector<Zone> zones(double radius, double farthest) const;

  PsfModel model_;
  double wavelength_;
  double na_;
  double immersion_;
  double sample_;
  double depth_;
  double aberration_;
  Beam beam_;
  Index radii_ = 0;
  double step_ = 0;
  std::vector<Zone> zones_;
  std::vector<double> bessel_;  // by part, then zone, then radius
};

}  // namespace voxmill::internal::ops
