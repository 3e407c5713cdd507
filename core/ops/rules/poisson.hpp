#pragma once

#include "ops/convolution/method.hpp"
#include "ops/filters/any_size_dft.hpp"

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
  Boundary boundary_;
  Buffer gains_;
  // Where the period suits it.
  Convolver* convolver_ = nullptr;
  Spectrum spectrum_;
  // Otherwise.
  std::unique_ptr<AnySizeDft> dft_;
  Buffer periodic_;
};

}  // namespace voxmill::internal::ops
