#pragma once

#include "shaders/stage.hpp"

// Where a ray meets a level or an object. All is in voxels.

namespace voxmill::internal::shaders {

// The first t from 0 to `end` at which c0 + c1 t + c2 t² + c3 t³ is not negative; or infinity.
VOXMILL_SHARED float first_root(const float (&c)[4], float end) {
  const auto value = [&](float t) { return c[0] + t * (c[1] + t * (c[2] + t * c[3])); };
  if (c[0] >= 0) return 0;
  // It can rise above 0 and come back only by way of its one maximum.
  const float root = sqrtf(c[2] * c[2] - 3 * c[3] * c[1]);
  const float peak = c[2] < 0 ? c[1] / (root - c[2]) : -(c[2] + root) / (3 * c[3]);
  float high = peak > 0 && peak < end && value(peak) >= 0 ? peak : end;
  if (!(value(high) >= 0)) return INFINITY;
  float low = 0;
  VOXMILL_ROLLED
  for (int i = 0; i < 12; ++i) {
    const float middle = (low + high) / 2;
    (value(middle) >= 0 ? high : low) = middle;
  }
  return high;
}

// Between eight voxels, interpolation along a ray is a cubic. So this is exact, and misses nothing.
VOXMILL_SHARED float crossing_in_cell(const StageChannel& channel, const Ray& ray, Float3 cell,
                                      float from, float to) {
  const Point corner = whole_part(cell);
  float v[8];
  float most = -INFINITY;
  VOXMILL_UNROLLED
  for (unsigned i = 0; i < 8; ++i) {
    const Point p = corner + Point{i >> 2U, i >> 1U & 1U, i & 1U};
    v[i] = channel.sign * (channel.voxels.texture.nearest(p) - channel.level);
    most = larger(most, v[i]);
  }
  if (most < 0) return INFINITY;
  const Float3 p = ray.at(from) - cell;
  // Interpolates polynomials in t, along one axis after another.
  float c[8][4] = {};
  VOXMILL_UNROLLED
  for (int i = 0; i < 8; ++i) c[i][0] = v[i];
  VOXMILL_UNROLLED
  for (int axis = 0; axis < 3; ++axis) {
    const int half = 4 >> axis;
    VOXMILL_UNROLLED
    for (int i = 0; i < half; ++i) {
      float lower = 0;
      VOXMILL_UNROLLED
      for (int power = 0; power <= axis + 1; ++power) {
        const float difference = c[i + half][power] - c[i][power];
        c[i][power] += difference * p[axis] + lower * ray.step[axis];
        lower = difference;
      }
    }
  }
  return from + first_root(c[0], to - from);
}

// Infinity if there is none.
VOXMILL_SHARED float first_crossing(const StageChannel& channel, const Ray& ray) {
  for (CellWalk bricks(ray, brick_side, ray.enter); bricks.enter < ray.leave; bricks.advance()) {
    if (!channel.may_show(channel.voxels.range_in(bricks.cell))) continue;
    const float end = smaller(bricks.leave(), ray.leave);
    for (CellWalk cells(ray, 1, bricks.enter); cells.enter < end; cells.advance()) {
      const float k =
          crossing_in_cell(channel, ray, cells.cell, cells.enter, smaller(cells.leave(), end));
      if (k < INFINITY) return k;
    }
  }
  return INFINITY;
}

// The object that has about half the weight among the eight voxels around; 0 for none. That rounds
// off the voxels' corners.
VOXMILL_SHARED float object_at(const Voxels& voxels, Float3 at) {
  const Point corner = whole_part(at);
  const Float3 part = at - floored(at);
  float labels[8];
  float weights[8];
  float likeliest = 0;
  float most = 0;
  VOXMILL_UNROLLED
  for (unsigned i = 0; i < 8; ++i) {
    const Point by{i >> 2U, i >> 1U & 1U, i & 1U};
    labels[i] = voxels.texture.nearest(corner + by);
    weights[i] = (by.z != 0 ? part.z : 1 - part.z) * (by.y != 0 ? part.y : 1 - part.y) *
                 (by.x != 0 ? part.x : 1 - part.x);
    if (!(fabsf(labels[i]) > 0) || weights[i] <= most) continue;
    most = weights[i];
    likeliest = labels[i];
  }
  float share = 0;
  VOXMILL_UNROLLED
  for (int i = 0; i < 8; ++i) share += labels[i] == likeliest ? weights[i] : 0;
  return share > 0.45F ? likeliest : 0;
}

// The way down the object's blurred mask, which does not show its steps.
VOXMILL_SHARED Float3 slope_of_object(const Voxels& voxels, Float3 at, float label) {
  constexpr float reach = 2.5F;
  const Point centre = whole_part(at + Float3::all(0.5F));
  Float3 slope;
  VOXMILL_ROLLED
  for (int i = 0; i < 125; ++i) {
    const Point p = centre + Point{i / 25 - 2, i / 5 % 5 - 2, i % 5 - 2};
    const Float3 offset = Float3(p) - at;
    const float nearness = 1 - inner(offset, offset) / (reach * reach);
    if (nearness > 0 && voxels.texture.nearest(p) == label) slope = slope - offset * nearness;
  }
  return slope;
}

}  // namespace voxmill::internal::shaders
