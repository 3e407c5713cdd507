#pragma once

#include <complex>
#include <vector>

#include "ops/psf/optics.hpp"

// Scalar diffraction by a round pupil. Lengths are in micrometres.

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
  Lens(const Optics& optics, double wavelength);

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

 private:
  // A ring of the pupil.
  struct Zone {
    double lateral;  // wave number
    double axial;    // wave number
    std::complex<double> amplitude;
  };

  std::vector<Zone> zones(double radius, double farthest) const;

  PsfModel model_;
  double wavelength_;
  double na_;
  double immersion_;
  double sample_;
  double depth_;
  Index radii_ = 0;
  double step_ = 0;
  std::vector<Zone> zones_;
  std::vector<double> bessel_;  // by zone, then radius
};

}  // namespace voxmill::internal::ops
