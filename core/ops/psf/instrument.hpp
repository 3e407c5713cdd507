#pragma once

#include "ops/psf/lens.hpp"

namespace voxmill::internal::ops {

// One channel of a microscope. Lengths are in micrometres, and z counts from the focus.
class Instrument {
 public:
  Instrument(const Optics& optics, Index channel);

  // How far from the centre the PSF matters, and how far its core and first rings reach.
  PerAxis<double> reach() const;
  PerAxis<double> core_reach() const;
  // The largest voxel that loses nothing of what one lens passes.
  PerAxis<double> nyquist_voxel() const;
  Psf render(Extent extent, PerAxis<double> voxel, Monitor& monitor);

 private:
  const Lens& sharpest() const;
  // How many times narrower than a confocal one depletion makes the spot, roughly.
  double narrowing() const;
  void tabulate(Extent extent, PerAxis<double> voxel, PerAxis<double> panel);
  std::vector<double> profile(double z) const;
  std::vector<double> excitation(const Lens& laser, double z) const;

  const Optics& optics_;
  // The lens that limits the resolution: that of the laser for two photons, else the camera's.
  Lens imaging_;
  Lens::Focus focus_;
  // Only where there is a pinhole.
  std::optional<Lens> illumination_;
  std::optional<Lens> depletion_;
  double pinhole_radius_ = 0;
  // Of a spinning disk: the radius of the area that each pinhole has to itself.
  double cell_radius_ = 0;
  double crest_ = 0;
  double step_ = 0;
  Index radii_ = 0;
};

}  // namespace voxmill::internal::ops
