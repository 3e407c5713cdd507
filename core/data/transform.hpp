#pragma once

#include "data/geometry.hpp"

namespace voxmill::internal::data {

// An affine map of the world. As in ITK, it takes each point of a result to the point of the input
// that is shown there.
struct Transform {
  std::array<WorldVector, 3> rows{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  WorldVector offset{};

  // From a volume's voxels, as x, y and z, to the world.
  static Transform of_grid(const Geometry& geometry);

  WorldVector operator()(const WorldVector& point) const;
  // The map that applies `first`, and then this one.
  Transform after(const Transform& first) const;
  // Throws if it flattens the world.
  Transform inverse() const;
};

}  // namespace voxmill::internal::data
