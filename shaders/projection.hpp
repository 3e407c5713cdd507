#pragma once

#include <string>
#include <vector>

#include "shaders/palette.hpp"
#include "shaders/rays.hpp"

namespace voxmill::internal::shaders {

enum class Projection { slice, max, mean, min, shaded };
inline std::vector<std::string> choice_names(Projection) {
  return {"slice", "max", "mean", "min", "shaded"};
}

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

}  // namespace voxmill::internal::shaders
