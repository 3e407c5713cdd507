#pragma once

#include "ops/declare/parameter_types.hpp"
#include "ops/psf/psf.hpp"

namespace voxmill::internal::ops {

// Turns the image of a solid bead into that of a point.
void remove_bead_size(Psf& image, const Lengths& diameter, const Geometry& grid, Monitor& monitor);

}  // namespace voxmill::internal::ops
