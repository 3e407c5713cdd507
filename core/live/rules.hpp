#pragma once

#include "kernels/sampler.hpp"
#include "live/rgba.hpp"

// The per-pixel rules behind every picture, for both back ends. Positions are in voxels.

namespace voxmill::internal::live {

using Float3 = PerAxis<float>;

enum class Projection { slice, max, mean, min, shaded };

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

struct Palette {
  float low;
  float scale;
  Rgba colours[256];

  VOXMILL_SHARED float level(float value) const {
    const float place = (value - low) * scale;
    return place > 0 ? smaller(place, 1.0F) : 0;  // NaN gives 0
  }
  VOXMILL_SHARED Rgba colour(float level) const {
    return colours[static_cast<int>(floorf(level * 255 + 0.5F))];
  }
};

// Channels add up, as light does.
VOXMILL_SHARED Rgba with_light(Rgba pixel, float red, float green, float blue) {
  const auto add = [](std::uint8_t old, float more) {
    return static_cast<std::uint8_t>(smaller(static_cast<float>(old) + more + 0.5F, 255.0F));
  };
  return {add(pixel.r, red), add(pixel.g, green), add(pixel.b, blue), 255};
}

struct Clear {
  VOXMILL_SHARED Rgba operator()(Point) const { return {0, 0, 0, 0}; }
};

// Adds one channel's slice, or its projection, to the canvas.
struct Project {
  using Texel = float;
  static constexpr int batch = 1;

  FieldOf<const Rgba> canvas;
  Rays rays;
  Projection projection;
  bool linear;
  Palette palette;

  template <class Sampler>
  VOXMILL_SHARED Rgba operator()(const Sampler& sampler, Point pixel) const {
    const Rays::Ray ray = rays.through(pixel);
    if (ray.first > ray.last) return canvas[pixel];
    float largest = -INFINITY;
    float least = INFINITY;
    float sum = 0;
    int count = 0;
    for (int k = ray.first; k <= ray.last; ++k) {
      const float value =
          value_near(sampler, moved(ray.start, rays.step, static_cast<float>(k)), linear);
      const bool is_number = value <= INFINITY;
      largest = larger(largest, value);
      least = smaller(least, value);
      sum += is_number ? value : 0;
      count += is_number ? 1 : 0;
    }
    if (count == 0) return with_light(canvas[pixel], 0, 0, 0);
    float value = projection == Projection::min ? least : largest;
    if (projection == Projection::mean) value = sum / static_cast<float>(count);
    const Rgba colour = palette.colour(palette.level(value));
    return with_light(canvas[pixel], colour.r, colour.g, colour.b);
  }
};

// Adds one channel, composited front to back and lit from near the eye, to the canvas.
struct Shade {
  using Texel = float;
  static constexpr int batch = 1;
  static constexpr int opacity_steps = 64;
  static constexpr float unlit = 0.8F;

  FieldOf<const Rgba> canvas;
  Rays rays;
  // Three equal lengths along the screen's right, down and forward, for the gradient.
  Float3 probes[3];
  Palette palette;
  float opacity[opacity_steps + 2];  // of one step along the ray

  template <class Sampler>
  VOXMILL_SHARED float brightness(const Sampler& sampler, Float3 at) const {
    float slope[3];
    for (int i = 0; i < 3; ++i) {
      slope[i] = palette.scale * (sampler.linear({}, moved(at, probes[i], 1)) -
                                  sampler.linear({}, moved(at, probes[i], -1)));
    }
    const float steepness = sqrtf(slope[0] * slope[0] + slope[1] * slope[1] + slope[2] * slope[2]);
    if (!is_finite(steepness) || steepness < 1e-6F) return unlit;
    const float diffuse = fabsf(0.36F * slope[0] + 0.48F * slope[1] + 0.8F * slope[2]) / steepness;
    float gloss = fabsf(0.19F * slope[0] + 0.25F * slope[1] + 0.95F * slope[2]) / steepness;
    for (int i = 0; i < 5; ++i) gloss *= gloss;
    // Where the data is flat its gradient is noise, and there is no surface to light.
    return mix(unlit, 0.22F + 0.85F * diffuse + 0.3F * gloss, smaller(20 * steepness, 1.0F));
  }

  template <class Sampler>
  VOXMILL_SHARED Rgba operator()(const Sampler& sampler, Point pixel) const {
    // Starting each ray at its own depth turns the rings of regular sampling into fine grain.
    const float noise = 0.7548777F * static_cast<float>(pixel.x) +
                        0.5698403F * static_cast<float>(pixel.y + rays.first_row);
    const Rays::Ray ray = rays.through(pixel, noise - floorf(noise));
    if (ray.first > ray.last) return canvas[pixel];
    Vector3 light{0, 0, 0};
    float clear = 1;
    // A face that the box cuts through is no surface of the data, and is left unlit.
    bool in_cut = true;
    for (int k = ray.first; k <= ray.last && clear > 0.01F; ++k) {
      const Float3 at = moved(ray.start, rays.step, static_cast<float>(k));
      const float level = palette.level(sampler.linear({}, at));
      const float place = level * opacity_steps;
      const int below = static_cast<int>(place);
      const float alpha =
          mix(opacity[below], opacity[below + 1], place - static_cast<float>(below));
      in_cut = in_cut && alpha >= 1e-4F;
      if (alpha < 1e-4F) continue;
      const Rgba colour = palette.colour(level);
      const float weight = clear * alpha * (in_cut ? unlit : brightness(sampler, at));
      light.x += weight * static_cast<float>(colour.r);
      light.y += weight * static_cast<float>(colour.g);
      light.z += weight * static_cast<float>(colour.b);
      clear *= 1 - alpha;
    }
    return with_light(canvas[pixel], light.x, light.y, light.z);
  }
};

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

// Draws an arrow in each square cell of the canvas.
struct Arrows {
  static constexpr int batch = 1;

  FieldOf<const Rgba> canvas;
  ConstField vectors;  // planes of x, y and z, with a value for each cell
  Vector3 to_right;    // pixels per unit of each component
  Vector3 to_down;
  Index cell;
  Index first_row;

  static VOXMILL_SHARED float to_segment(float x, float y, float end_x, float end_y) {
    const float part =
        clamped((x * end_x + y * end_y) / (end_x * end_x + end_y * end_y), 0.0F, 1.0F);
    return hypotf(x - part * end_x, y - part * end_y);
  }

  VOXMILL_SHARED Rgba operator()(Point pixel) const {
    const Rgba under = canvas[pixel];
    const Index row = pixel.y + first_row;
    const auto component = [&](Index c) { return vectors[{c, row / cell, pixel.x / cell}]; };
    const Vector3 v{component(0), component(1), component(2)};
    const float dx = v.x * to_right.x + v.y * to_right.y + v.z * to_right.z;
    const float dy = v.x * to_down.x + v.y * to_down.y + v.z * to_down.z;
    const float norm = hypotf(dx, dy);
    if (!is_finite(norm) || norm < 1.5F || under.a == 0) return under;
    const auto side = static_cast<float>(cell);
    const float shaft = smaller(norm, 0.85F * side);
    const float x = static_cast<float>(pixel.x % cell) - (side - 1) / 2;
    const float y = static_cast<float>(row % cell) - (side - 1) / 2;
    // Measured back from the tip, and away from the shaft.
    const float back = shaft / 2 - (x * dx + y * dy) / norm;
    const float aside = fabsf(x * dy - y * dx) / norm;
    const float distance = smaller(to_segment(back, aside, shaft, 0),
                                   to_segment(back, aside, 0.32F * shaft, 0.18F * shaft));
    const float half_width = side / 36;
    const float ink = clamped(half_width + 0.5F - distance, 0.0F, 1.0F);
    const float shadow = 1 - 0.5F * clamped(2.5F * half_width + 0.5F - distance, 0.0F, 1.0F);
    const auto blend = [&](std::uint8_t part) {
      return mix(shadow * static_cast<float>(part), 255, ink);
    };
    return with_light({}, blend(under.r), blend(under.g), blend(under.b));
  }
};

struct Difference {
  ConstField after;
  ConstField before;

  VOXMILL_SHARED float operator()(Point p) const { return after[p] - before[p]; }
};

struct Magnitude {
  ConstField x;
  ConstField y;
  ConstField z;

  VOXMILL_SHARED float operator()(Point p) const { return hypotf(hypotf(x[p], y[p]), z[p]); }
};

// Of the finite values.
struct Moments {
  Index count = 0;
  double sum = 0;
  double squares = 0;
  double min = HUGE_VAL;
  double max = -HUGE_VAL;

  VOXMILL_SHARED void merge(const Moments& other) {
    count += other.count;
    sum += other.sum;
    squares += other.squares;
    min = smaller(min, other.min);
    max = larger(max, other.max);
  }
};

// The moments of field - other - shift, where `other` may be empty.
struct Deviations {
  using Result = Moments;

  ConstField field;
  ConstField other;
  double shift;

  VOXMILL_SHARED double operator()(Point p) const {
    return static_cast<double>(field[p]) - (other.data != nullptr ? other[p] : 0.0F) - shift;
  }
  static VOXMILL_SHARED void add(double value, Moments& moments) {
    if (fabs(value) < 1e300) moments.merge({1, value, value * value, value, value});
  }
};

}  // namespace voxmill::internal::live
