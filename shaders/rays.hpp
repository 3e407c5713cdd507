#pragma once

#include "shaders/float3.hpp"

namespace voxmill::internal::shaders {

// The points start + k * step, for k from `enter` to `leave`.
struct Ray {
  Float3 start;
  Float3 step;
  float enter;
  float leave;
  // Of the face through which it enters, pointing out; zero if it starts within.
  Float3 face{};
  // That face is one that the user has cut, and not the volume's own.
  bool is_cut = false;

  VOXMILL_SHARED Float3 at(float k) const { return start + step * k; }
  VOXMILL_SHARED bool is_empty() const { return !(enter <= leave); }

  // Keeps the points p for which inner(normal, p) <= offset.
  VOXMILL_SHARED void keep_behind(Float3 normal, float offset, bool cuts) {
    const float speed = inner(normal, step);
    const float room = offset - inner(normal, start);
    if (fabsf(speed) <= 1e-9F) {
      if (room < 0) leave = -INFINITY;
    } else if (speed > 0) {
      leave = smaller(leave, room / speed);
    } else if (room / speed > enter) {
      enter = room / speed;
      face = normal;
      is_cut = cuts;
    }
  }
  // Bits 2 * axis and 2 * axis + 1 of `cuts` are for the low and the high face.
  VOXMILL_SHARED void keep_within(Float3 low, Float3 high, unsigned cuts = 0) {
    VOXMILL_UNROLLED
    for (int axis = 0; axis < 3; ++axis) {
      Float3 normal;
      normal[axis] = 1;
      keep_behind(normal * -1, -low[axis], (cuts >> (2U * axis) & 1U) != 0);
      keep_behind(normal, high[axis], (cuts >> (2U * axis) & 2U) != 0);
    }
  }
  VOXMILL_SHARED Ray mapped(const Placement& map) const {
    return {map.point(start), map.direction(step), enter, leave, face, is_cut};
  }
};

// Takes a ray through cubes whose corners lie at the multiples of `side`.
class CellWalk {
 public:
  VOXMILL_SHARED CellWalk(const Ray& ray, float side, float from)
      : enter(from), cell(floored(ray.at(from) * (1 / side))) {
    VOXMILL_UNROLLED
    for (int axis = 0; axis < 3; ++axis) {
      const bool moves = fabsf(ray.step[axis]) > 1e-9F;
      const float inverse = moves ? quick_quotient(1, ray.step[axis]) : 0;
      const float wall = (cell[axis] + (inverse > 0 ? 1.0F : 0.0F)) * side;
      stride_[axis] = side * inverse;
      walls_[axis] = moves ? (wall - ray.start[axis]) * inverse : INFINITY;
    }
  }

  VOXMILL_SHARED float leave() const { return smaller(walls_.z, smaller(walls_.y, walls_.x)); }
  VOXMILL_SHARED void advance() {
    enter = leave();
    VOXMILL_UNROLLED
    for (int axis = 0; axis < 3; ++axis) {
      if (walls_[axis] > enter) continue;
      cell[axis] += copysignf(1, stride_[axis]);
      // Far from the start a small stride would be lost in rounding, and the walk would not end.
      walls_[axis] += larger(fabsf(stride_[axis]), 2e-7F * fabsf(enter));
    }
  }

  float enter;
  Float3 cell;

 private:
  Float3 walls_;
  Float3 stride_;
};

// A camera. Each ray starts in the plane through the view's centre, and each of its steps goes
// equally deep. In perspective they fan out from an eye, which lies a little before `nearest`.
struct Rays {
  Float3 origin;
  Float3 right;
  Float3 down;
  Float3 step;
  Float3 step_right;
  Float3 step_down;
  float step_depth;
  float nearest;  // in steps
  float farthest;
  Float3 low;  // the box that they cross
  Float3 high;
  unsigned cut_faces;
  Float3 cut_normal;  // zero for no plane
  float cut_offset;

  // (0, 0) is the middle of the first pixel.
  VOXMILL_SHARED Ray through(float x, float y) const {
    Ray ray{origin + down * y + right * x, step + step_down * y + step_right * x, nearest,
            farthest};
    ray.keep_within(low, high, cut_faces);
    ray.keep_behind(cut_normal, cut_offset, true);
    return ray;
  }
  VOXMILL_SHARED Ray through(Point pixel) const {
    return through(static_cast<float>(pixel.x), static_cast<float>(pixel.y));
  }
};

}  // namespace voxmill::internal::shaders
