#pragma once

#include "ops/declare/parameter_types.hpp"
#include "ops/psf/psf.hpp"

namespace voxmill::internal::ops {

enum class PlaneAxis { y, x };
inline std::vector<std::string> choice_names(PlaneAxis) { return {"y", "x"}; }

// By how many voxels each plane lies further along an axis than the one before.
struct Shear {
  int axis = 2;
  double per_plane = 0;

  // The planes in line with the middle one. What leaves at one side comes in at the other.
  Psf straightened(ConstStridedView stack) const;
  // Where a voxel of that came from.
  Point source_of(Point p, Extent extent) const;
};

// The grid of a stage-scanned light sheet, whose planes are shifted against each other. Its z
// spacing is the scan's step.
struct Skew {
  std::optional<double> angle;
  std::optional<PlaneAxis> along;

  void parameters(auto& visit) {
    visit("skew-angle", angle, "For a stage-scanned light sheet: the --angle that deskew takes",
          at_least(-90).at_most(90).unit("degrees").otherwise("no skew"));
    visit("skew-along", along, "The axis along which its planes are shifted", otherwise("x"));
  }

  explicit operator bool() const { return angle.has_value(); }
  void check(const Geometry& grid) const;
  // The grid of the same planes, with no shift between them.
  Geometry upright(Geometry grid) const;
  // The grid, with axes that say how it is skewed.
  Geometry stated_in(Geometry grid) const;
  // What a PSF on the upright grid looks like on the skewed one.
  Extent sheared(Extent upright, const Geometry& grid) const;
  Psf sheared(const Psf& upright, const Geometry& grid) const;
  Shear shear(const Geometry& grid) const;

 private:
  int axis() const { return along == PlaneAxis::y ? 1 : 2; }
};

// The angle that its axes give it, if z is not at right angles to the others.
Skew skew_stated_by(const Geometry& grid);

}  // namespace voxmill::internal::ops
