#include "backend/convolver.hpp"

#include <algorithm>

namespace voxmill::internal::backend {

bool is_fast_length(Index length) {
  for (const Index prime : {2, 3, 5, 7}) {
    while (length > 1 && length % prime == 0) length /= prime;
  }
  return length == 1;
}

Index fast_length_from(Index at_least) {
  Index length = std::max<Index>(at_least, 1);
  // Real transforms of odd lengths are slower by more than the voxel that they save.
  while (!is_fast_length(length) || (length > 1 && length % 2 != 0)) ++length;
  return length;
}

ConvolutionGrid ConvolutionGrid::around(Extent image, Extent kernel, Boundary boundary) {
  ConvolutionGrid grid{.boundary = boundary};
  for (int axis = 0; axis < 3; ++axis) {
    const Index length = image[axis];
    const Index reach = kernel[axis] / 2;
    if (boundary == Boundary::zero) {
      // One run of zeros serves both ends.
      grid.size[axis] = fast_length_from(length + reach);
    } else if (length == 1 || (boundary == Boundary::wrap && is_fast_length(length))) {
      grid.size[axis] = length;
    } else {
      grid.margin[axis] = reach;
      grid.size[axis] = fast_length_from(length + 2 * reach);
    }
  }
  // cuFFT has no real transform of length 1, so a single column is continued into a second.
  if (grid.size.x == 1) {
    grid.size.x = 2;
    grid.margin.x = 1;
  }
  return grid;
}

PerAxis<PaddedAxis> ConvolutionGrid::padding(Extent data) const {
  PerAxis<PaddedAxis> axes;
  for (int axis = 0; axis < 3; ++axis)
    axes[axis] = {data[axis], size[axis], margin[axis], boundary};
  return axes;
}

}  // namespace voxmill::internal::backend
