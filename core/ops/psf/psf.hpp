#pragma once

#include <optional>
#include <vector>

#include "data/volume.hpp"

namespace voxmill::internal::ops {

// One channel of a point spread function on the host, with its centre at index n/2.
struct Psf {
  Extent extent;
  std::vector<float> values;

  explicit Psf(Extent sides) : extent(sides), values(static_cast<std::size_t>(sides.count())) {}
  explicit Psf(ConstStridedView source);

  Index offset(Point p) const { return (p.z * extent.y + p.y) * extent.x + p.x; }
  float& operator[](Point p) { return values[offset(p)]; }
  float operator[](Point p) const { return values[offset(p)]; }
  ConstStridedView view() const;
  StridedView view();
};

template <class Body>
void for_each_point(Extent extent, const Body& body) {
  for (Index z = 0; z < extent.z; ++z) {
    for (Index y = 0; y < extent.y; ++y) {
      for (Index x = 0; x < extent.x; ++x) body(Point{z, y, x});
    }
  }
}

// Sets negative values to zero and scales the rest to a sum of 1.
void normalise(Psf& psf);
// Cuts off the margins that are empty in every channel, keeping the centre.
void trim_margins(std::vector<Psf>& channels);

Point brightest(const Psf& psf);
// The full width at half maximum in voxels, along each axis through `peak`.
PerAxis<double> half_maximum_widths(const Psf& psf, Point peak);
inline PerAxis<double> half_maximum_widths(const Psf& psf) {
  return half_maximum_widths(psf, brightest(psf));
}
// The centroid of the bright core, in voxels.
PerAxis<double> core_centre(const Psf& psf);

// New voxels along one axis, in units of the old. The one at index count/2 lies at `centre`.
struct Sampling {
  Index count = 1;
  double centre = 0;
  double step = 1;
};

// Lanczos interpolation, averaged over the new voxel where that is larger. Zeros lie beyond.
Psf resampled(const Psf& psf, const PerAxis<Sampling>& sampling);

// As float32, with the voxel size and unit of `geometry`.
Volume psf_volume(const std::vector<Psf>& channels, const Geometry& geometry);

// The channels of a PSF that the user supplies, at the image's voxel size, trimmed and normalised.
std::vector<Psf> fit_to_image(const Volume& psf, const Geometry& image, Monitor& monitor);
// Warns of a PSF that is off-centre or sits on a background.
void warn_of_flaws(const Volume& psf, Monitor& monitor);

}  // namespace voxmill::internal::ops
