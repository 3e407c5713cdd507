#pragma once

#include <memory>

#include "data/volume.hpp"

namespace voxmill::internal::data {

// An affine map of points x, y, z.
struct WorldMap {
  std::array<WorldVector, 3> rows{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  WorldVector offset{};

  // From a volume's voxels, as x, y and z, to the world.
  static WorldMap of_grid(const Geometry& geometry);
  // The same, to a world that is measured in `unit`, if both units are known.
  static WorldMap of_grid(const Geometry& geometry, std::string_view unit);
  // A turn about the origin, by a quaternion w, x, y, z of any length.
  static WorldMap turning(const std::array<double, 4>& quaternion);

  WorldVector operator()(const WorldVector& point) const;
  // Without the offset.
  WorldVector turned(const WorldVector& direction) const;
  // The map that applies `first`, and then this one.
  WorldMap after(const WorldMap& first) const;
  // The same map, acting about this point in place of the origin.
  WorldMap about(const WorldVector& centre) const;
  double determinant() const;
  // Throws if it flattens the world.
  WorldMap inverse() const;

  friend bool operator==(const WorldMap&, const WorldMap&) = default;
};

// Displacements in the world, given at the nodes of a grid. Beyond it there are none.
struct Warp {
  // Float32, with x, y and z as its channels.
  std::shared_ptr<const Volume> nodes;
  WorldMap to_nodes;
  // They are the coefficients of a cubic B-spline. Otherwise they are interpolated linearly.
  bool is_spline = false;

  friend bool operator==(const Warp& a, const Warp& b);
};

// As in ITK, it takes each point of a result to the point of the input that is shown there: to
// affine(point) + warp(point).
struct Mapping {
  WorldMap affine;
  std::optional<Warp> warp{};

  friend bool operator==(const Mapping&, const Mapping&) = default;
};

// One mapping, or one for each time point or channel.
struct Transform {
  std::vector<Mapping> series{Mapping()};
  // The result's, where an operation has found it.
  std::optional<Geometry> grid{};

  // Of each voxel of the grid, with a time point for each mapping.
  Volume displacements(DType dtype) const;
  // Throws unless the volume has three channels of finite numbers.
  static Transform of_displacements(const Volume& field);
};

}  // namespace voxmill::internal::data
