#pragma once

#include "shaders/sampling.hpp"

namespace voxmill::internal::shaders {

// Parallel rays, one a pixel, with samples at whole multiples of `step` on both sides of a plane.
struct Rays {
  Float3 origin;
  Float3 right;
  Float3 down;
  Float3 step;
  Float3 low;  // the box that they cross
  Float3 high;
  float reach;  // in steps
  Index first_row;

  struct Ray {
    Float3 start;
    int first;
    int last;
  };

  VOXMILL_SHARED Ray through(Point pixel, float delay = 0) const {
    const Float3 row = moved(origin, down, static_cast<float>(pixel.y + first_row));
    const Float3 start = moved(moved(row, right, static_cast<float>(pixel.x)), step, delay);
    float enter = -reach;
    float leave = reach;
    for (int axis = 0; axis < 3; ++axis) {
      if (fabsf(step[axis]) > 1e-9F) {
        const float a = (low[axis] - start[axis]) / step[axis];
        const float b = (high[axis] - start[axis]) / step[axis];
        enter = larger(enter, smaller(a, b));
        leave = smaller(leave, larger(a, b));
      } else if (start[axis] < low[axis] || start[axis] > high[axis]) {
        return {start, 1, 0};
      }
    }
    if (enter > leave) return {start, 1, 0};
    return {start, static_cast<int>(ceilf(enter)), static_cast<int>(floorf(leave))};
  }
};

}  // namespace voxmill::internal::shaders
