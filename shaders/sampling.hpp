#pragma once

#include "kernels/sampler.hpp"

// Reading a volume at any position, which is in voxels.

namespace voxmill::internal::shaders {

using Float3 = PerAxis<float>;

VOXMILL_SHARED Float3 moved(Float3 from, Float3 by, float times) {
  return {from.z + by.z * times, from.y + by.y * times, from.x + by.x * times};
}

template <class Sampler>
VOXMILL_SHARED float value_near(const Sampler& sampler, Float3 at, bool linear) {
  if (linear) return sampler.linear({}, at);
  return sampler.nearest({static_cast<int>(floorf(at.z + 0.5F)),
                          static_cast<int>(floorf(at.y + 0.5F)),
                          static_cast<int>(floorf(at.x + 0.5F))});
}

// Values on a regular lattice; NaN outside the volume.
struct Probe {
  using Texel = float;
  static constexpr int batch = 1;

  Float3 origin;
  PerAxis<Float3> steps;
  Extent volume;
  bool linear;

  template <class Sampler>
  VOXMILL_SHARED float operator()(const Sampler& sampler, Point p) const {
    Float3 at = origin;
    for (int axis = 0; axis < 3; ++axis) at = moved(at, steps[axis], static_cast<float>(p[axis]));
    for (int axis = 0; axis < 3; ++axis) {
      if (at[axis] < -0.5F || at[axis] > static_cast<float>(volume[axis]) - 0.5F) return NAN;
    }
    return value_near(sampler, at, linear);
  }
};

}  // namespace voxmill::internal::shaders
