#pragma once

#include "kernels/resampling.hpp"
#include "ops/declaration.hpp"

namespace voxmill::internal::ops {

enum class Spline { nearest, linear, cubic };
inline std::vector<std::string> choice_names(Spline) { return {"nearest", "linear", "cubic"}; }

// How to read a volume at the voxels of another grid.
struct Resampling {
  VoxelMap map;
  Extent extent;
  Spline spline = Spline::linear;
  bool antialias = false;
  double fill = 0;

  // The output's geometry leaves every point where it was in the world.
  Footprint footprint(const Geometry& input) const;
  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input,
                                  const Window& window) const;
};

// A side of about `length` voxels. Throws if no volume could be so long.
Index rounded_side(double length);

}  // namespace voxmill::internal::ops
