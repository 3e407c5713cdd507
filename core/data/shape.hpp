#pragma once

#include "base/size.hpp"
#include "data/extent.hpp"

namespace voxmill::internal::data {

struct Shape {
  Index t = 1;
  Index c = 1;
  Index z = 1;
  Index y = 1;
  Index x = 1;

  static constexpr Shape of(Extent extent, Index channels = 1, Index time_points = 1) {
    return {time_points, channels, extent.z, extent.y, extent.x};
  }
  constexpr Extent extent() const { return {z, y, x}; }
  // Throws Error on overflow.
  Index count() const { return checked_product({t, c, z, y, x}); }
  friend constexpr bool operator==(const Shape&, const Shape&) = default;
};

}  // namespace voxmill::internal::data
