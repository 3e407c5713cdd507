#pragma once

#include "ops/psf/skew.hpp"

namespace voxmill::internal::ops {

// Turns the image of a solid bead into that of a point.
void remove_bead_size(Psf& image, const Lengths& diameter, const Skew& skew, const Geometry& grid,
                      Monitor& monitor);

}  // namespace voxmill::internal::ops
