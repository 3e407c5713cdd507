#pragma once

#include "kernels/field.hpp"

namespace voxmill::internal::kernels {

// Cuts a volume into stretches along an axis, for one thread each. Neighbouring numbers are
// neighbours across it.
struct Lines {
  Extent extent;
  int along;
  Index stretch;

  // A CPU's thread goes along a row, and a GPU's threads go down the rows side by side.
  static Lines suiting(bool is_gpu, Extent extent, Index on_gpu) {
    return is_gpu ? Lines{extent, 1, on_gpu} : Lines{extent, 2, smaller<Index>(extent.x, 1 << 15)};
  }

  VOXMILL_SHARED Point step() const {
    return {along == 0 ? 1 : 0, along == 1 ? 1 : 0, along == 2 ? 1 : 0};
  }
  VOXMILL_SHARED Point spans() const {
    return {along == 0 ? stretch : 1, along == 1 ? stretch : 1, along == 2 ? stretch : 1};
  }
  Index count() const { return extent.count() / extent[along] * divide_up(extent[along], stretch); }
  VOXMILL_SHARED Point start(Index number) const {
    const Point span = spans();
    const Index across = divide_up(extent.x, span.x);
    const Index down = divide_up(extent.y, span.y);
    return {number / across / down * span.z, number / across % down * span.y,
            number % across * span.x};
  }
  VOXMILL_SHARED int length(Point start) const {
    const Point along_it = step();
    const Point left = extent - start;
    return static_cast<int>(
        smaller(stretch, left.z * along_it.z + left.y * along_it.y + left.x * along_it.x));
  }
};

// Calls rule(p) for every voxel of the lines.
template <class Rule>
struct EachVoxel {
  Lines lines;
  Rule rule;

  Index voxels() const { return lines.stretch; }
  VOXMILL_SHARED void operator()(Index number) const {
    Point p = lines.start(number);
    for (int left = lines.length(p); left > 0; --left, p = p + lines.step()) rule(p);
  }
};

}  // namespace voxmill::internal::kernels
