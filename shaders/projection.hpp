#pragma once

#include <string>
#include <vector>

#include "shaders/palette.hpp"
#include "shaders/sampling.hpp"

namespace voxmill::internal::shaders {

enum class Projection { slice, max, mean, min, shaded, surface, none };
inline std::vector<std::string> choice_names(Projection) {
  return {"slice", "max", "mean", "min", "shaded", "surface", "none"};
}

// Adds one channel's slice, or its projection, to the canvas. Channels add up, as light does.
struct Project {
  Voxels voxels;
  Rays rays;
  Projection projection;
  bool linear;
  Palette palette;
  // It ends at what has been drawn already. Otherwise a bright maximum gives the depth.
  bool ends_at_depth;

  VOXMILL_SHARED void operator()(const Band& band, Point pixel) const {
    Ray ray = rays.through(pixel);
    if (ends_at_depth) ray.leave = smaller(ray.leave, band.depths[pixel] / rays.step_depth);
    if (!(ceilf(ray.enter) <= ray.leave)) return;
    const float sign = projection == Projection::min ? -1 : 1;
    float extreme = -INFINITY;
    float where = 0;
    float sum = 0;
    int count = 0;
    auto k = static_cast<int>(ceilf(ray.enter));
    const auto last = static_cast<int>(floorf(ray.leave));
    for (CellWalk walk(ray, brick_side, static_cast<float>(k)); k <= last; walk.advance()) {
      const auto end = static_cast<int>(floorf(smaller(walk.leave(), static_cast<float>(last))));
      if (count > 0 && projection != Projection::mean) {
        const ValueRange range = voxels.range_in(walk.cell);
        const float most = sign > 0 ? range.high : -range.low;
        if (most <= extreme || (sign > 0 && most <= palette.low)) k = larger(k, end + 1);
      }
      for (; k <= end; ++k) {
        const float value = sign * voxels.near(ray.at(static_cast<float>(k)), linear);
        const bool is_number = value <= INFINITY;
        where = value > extreme ? static_cast<float>(k) : where;
        extreme = larger(extreme, value);
        sum += is_number ? value : 0;
        count += is_number ? 1 : 0;
      }
    }
    const float value =
        projection == Projection::mean ? sum / static_cast<float>(count) : sign * extreme;
    band.colours[pixel] =
        pixel_of(light_of(band.colours[pixel]) + (count > 0 ? palette.colour(value) : Float3()));
    if (!ends_at_depth && projection == Projection::max && palette.level(value) > 0.35F)
      band.depths[pixel] = smaller(band.depths[pixel], where * rays.step_depth);
  }
};

// Lays the colour of the first object along each ray over the canvas.
struct ProjectLabels {
  Voxels voxels;
  Rays rays;
  float opacity;

  VOXMILL_SHARED void operator()(const Band& band, Point pixel) const {
    const Ray ray = rays.through(pixel);
    if (!(ceilf(ray.enter) <= ray.leave)) return;
    float label = 0;
    const auto last = static_cast<int>(floorf(ray.leave));
    for (auto k = static_cast<int>(ceilf(ray.enter)); k <= last && !(fabsf(label) > 0); ++k)
      label = voxels.nearest(ray.at(static_cast<float>(k)));
    const float cover = fabsf(label) > 0 ? opacity : 0;
    band.colours[pixel] = pixel_of(light_of(band.colours[pixel]) * (1 - cover) +
                                   (cover > 0 ? colour_of_label(label) * cover : Float3()));
  }
};

}  // namespace voxmill::internal::shaders
