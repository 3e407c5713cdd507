#pragma once

#include "base/index.hpp"

namespace voxmill::internal::data {

// Three values, one per spatial axis. Axis 0 is z and axis 2 is x, which varies fastest in memory.
template <class T>
struct PerAxis {
  T z{};
  T y{};
  T x{};

  constexpr T& operator[](int axis) {
    if (axis == 0) return z;
    return axis == 1 ? y : x;
  }
  constexpr const T& operator[](int axis) const {
    if (axis == 0) return z;
    return axis == 1 ? y : x;
  }
  friend constexpr bool operator==(const PerAxis&, const PerAxis&) = default;
};

using Point = PerAxis<Index>;

constexpr Point operator+(Point a, Point b) { return {a.z + b.z, a.y + b.y, a.x + b.x}; }
constexpr Point operator-(Point a, Point b) { return {a.z - b.z, a.y - b.y, a.x - b.x}; }

// The sides of a 3D grid.
struct Extent : PerAxis<Index> {
  constexpr Extent() = default;
  constexpr Extent(Index depth, Index height, Index width) : PerAxis{depth, height, width} {}

  constexpr Index rows() const { return z * y; }
  constexpr Index count() const { return z * y * x; }
  // Where a kernel of this size has its centre.
  constexpr Point centre() const { return {z / 2, y / 2, x / 2}; }
};

struct Box {
  Point corner;
  Extent extent;

  friend constexpr bool operator==(const Box&, const Box&) = default;
};

}  // namespace voxmill::internal::data
