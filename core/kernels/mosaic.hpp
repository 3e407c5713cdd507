#pragma once

#include "kernels/field.hpp"

namespace voxmill::internal::kernels {

// Takes a tile into the weighted mean of those before, and adds its weights to theirs. A voxel
// weighs more the further it lies from the tile's edges.
struct BlendTile {
  ConstField tile;
  ConstField mean;
  Field weights;
  // Of the whole tile, and where this part lies in it.
  Extent sides;
  Point corner;

  VOXMILL_SHARED float operator()(Point p) const {
    float weight = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const Index at = corner[axis] + p[axis];
      weight *= static_cast<float>(smaller(at + 1, sides[axis] - at));
    }
    const float before = weights[p];
    weights[p] = before + weight;
    return before == 0 ? tile[p] : mean[p] + weight / (before + weight) * (tile[p] - mean[p]);
  }
};

}  // namespace voxmill::internal::kernels
