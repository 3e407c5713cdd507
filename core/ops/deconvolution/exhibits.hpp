#pragma once

#include "ops/deconvolution/observation.hpp"
#include "ops/deconvolution/sample.hpp"

namespace voxmill::internal::ops {

// Cuts of a bounded size through one voxel.
Exhibit exhibit_of(std::string name, const Stack& stack, Point through);
// The image less its prediction, over the root of that, so that photon noise is even. It is 0 where
// voxels are left out.
Stack residual_of(const Stack& image, const Stack& predicted, const Observation& observation);

}  // namespace voxmill::internal::ops
