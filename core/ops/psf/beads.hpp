#pragma once

#include "ops/psf/skew.hpp"

namespace voxmill::internal::ops {

struct BeadAverage {
  Psf psf;
  Index found = 0;
  Index used = 0;
  double background = 0;  // at the beads' depth
};

// An upright, centred PSF with no background and a sum of 1, from a stack of beads or a single one.
// Throws if no bead is whole, unsaturated and clear of the others.
BeadAverage average_beads(ConstStridedView stack, Shear shear, std::optional<Extent> size,
                          Monitor& monitor);

}  // namespace voxmill::internal::ops
