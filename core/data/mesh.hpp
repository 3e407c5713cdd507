#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/index.hpp"

namespace voxmill::internal::data {

// Closed surfaces in the world.
struct Mesh {
  using Vertex = std::array<float, 3>;  // x, y, z
  using Triangle = std::array<std::uint32_t, 3>;
  struct Measures {
    double area = 0;
    double volume = 0;
  };

  std::vector<Vertex> vertices;
  // Their corners go anticlockwise, seen from outside.
  std::vector<Triangle> triangles;
  // For each vertex, the object that it belongs to; empty for the surface of a level.
  std::vector<Index> labels;
  std::string unit;

  // Across a triangle and outwards, twice as long as its area is large.
  std::array<double, 3> normal(const Triangle& triangle) const;
  Measures measures() const;
  // Evens out steps without shrinking it (Taubin 1995).
  void smooth(Index rounds);
};

}  // namespace voxmill::internal::data
