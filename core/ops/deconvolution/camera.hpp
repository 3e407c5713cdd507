#pragma once

#include "ops/deconvolution/observation.hpp"

namespace voxmill::internal::ops {

struct CameraFit {
  Camera camera;
  // The mean of the darkest sixteenth.
  double darkest = 0;
};

// From how the noise grows with the brightness in parts of a stack.
CameraFit fit_camera(std::span<const Psf> parts, const Flaws& flaws, const Background& background);

}  // namespace voxmill::internal::ops
