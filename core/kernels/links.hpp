#pragma once

#include "kernels/field.hpp"

// A link turns the result of one convolution into the input of the next, voxel by voxel, so that
// a back end can run it between its two transforms with no pass of its own. `fetch` does all the
// reading, which lets a back end start many loads before the first store. Neither step may read
// what the link writes at another voxel.

namespace voxmill::internal {

// What a link adds up over the voxels, if its `sums` is true.
template <class T>
struct LinkSumsOf {
  static constexpr int count = 2;
  T value[count]{};
};

// Richardson-Lucy's observed over predicted.
struct RatioLink {
  static constexpr const char* name = "RatioLink";
  static constexpr bool sums = false;

  ConstField observed;
  float floor;  // a prediction below this is rounding noise

  VOXMILL_SHARED float fetch(Point p) const { return observed[p]; }
  VOXMILL_SHARED float apply(Point, float counts, float predicted, LinkSumsOf<float>&) const {
    return quick_quotient(larger(counts, 0.0F), larger(predicted, floor));
  }
};

// Richardson-Lucy's multiplication of the estimate by the back-projected ratio.
struct UpdateLink {
  static constexpr const char* name = "UpdateLink";
  static constexpr bool sums = false;

  Field estimate;

  VOXMILL_SHARED float fetch(Point p) const { return estimate[p]; }
  VOXMILL_SHARED float apply(Point p, float before, float correction, LinkSumsOf<float>&) const {
    const float after = before * larger(correction, 0.0F);
    estimate[p] = after;
    return after;
  }
};

}  // namespace voxmill::internal
