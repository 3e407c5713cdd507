#pragma once

#include <vector>

#include "data/volume.hpp"
#include "kernels/boundary.hpp"

namespace voxmill::internal::cli {

// A separable kernel: one row of weights per axis.
using Taps = PerAxis<std::vector<double>>;

Extent extent_of(const Taps& taps);
Taps flipped(Taps taps);

// A small box of a volume in float64, from which the benchmark works out single voxels.
struct Patch {
  Extent extent;
  std::vector<double> values;

  Patch(const Volume& volume, Point centre, Extent size, Boundary boundary, Index channel = 0);

  // Only where the kernel lies wholly inside the patch.
  Patch convolved(const Taps& taps) const;
};

}  // namespace voxmill::internal::cli
