#pragma once

#include "ops/convolution/method.hpp"

namespace voxmill::internal::ops {

// Finds the volume of zero mean that has a given Laplacian, under wrap or reflect. A reflected
// volume is solved as a periodic one of twice its sides.
class PoissonSolver {
 public:
  // The Laplacian's neighbours are `spacing` voxels away.
  PoissonSolver(Convolvers& convolvers, Extent extent, Boundary boundary, int spacing);

  static Bytes memory(Extent extent, Boundary boundary);
  void solve(ConstField source, Field target);

 private:
  Device& device_;
  Convolver& convolver_;
  Spectrum spectrum_;
};

}  // namespace voxmill::internal::ops
