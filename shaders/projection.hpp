#pragma once

#include <string>
#include <vector>

#include "kernels/atomics.hpp"
#include "shaders/palette.hpp"
#include "shaders/sampling.hpp"

namespace voxmill::internal::shaders {

enum class Projection { slice, max, mean, min, shaded, surface, none };
inline std::vector<std::string> choice_names(Projection) {
  return {"slice", "max", "mean", "min", "shaded", "surface", "none"};
}

// Which pixels of a layer are drawn, and how they lie over what is there.
struct Laying {
  float kept;    // of what is there
  float weight;  // of the new colour
  // Those whose rays meet this are left to a finer piece.
  bool has_hole;
  Rays hole;

  static VOXMILL_SHARED bool has_samples(const Ray& ray) { return ceilf(ray.enter) <= ray.leave; }
  VOXMILL_SHARED bool draws(const Ray& ray, Point pixel) const {
    return has_samples(ray) && !(has_hole && has_samples(hole.through(pixel)));
  }
};

// Adds one channel's slice, or its projection, to the canvas. Channels add up, as light does.
struct Project {
  Voxels voxels;
  Rays rays;
  Projection projection;
  bool linear;
  Palette palette;
  // It ends at what has been drawn already. Otherwise a bright maximum gives the depth.
  bool ends_at_depth;
  Laying laying;

  VOXMILL_SHARED void operator()(const Band& band, Point pixel) const {
    Ray ray = rays.through(pixel);
    if (ends_at_depth) ray.leave = smaller(ray.leave, band.depths[pixel] / rays.step_depth);
    if (!laying.draws(ray, pixel)) return;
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
    const Float3 under = light_of(band.colours[pixel]);
    band.colours[pixel] =
        pixel_of(count > 0 ? under * laying.kept + palette.colour(value) * laying.weight : under);
    if (!ends_at_depth && projection == Projection::max && palette.level(value) > 0.35F)
      band.depths[pixel] = smaller(band.depths[pixel], where * rays.step_depth);
  }
};

// Lays the colour of the first object along each ray over the canvas.
struct ProjectLabels {
  Voxels voxels;
  Rays rays;
  Laying laying;
  // In pixels; 0 to fill them.
  float outline;

  VOXMILL_SHARED void operator()(const Band& band, Point pixel) const {
    const Ray ray = rays.through(pixel);
    if (!laying.draws(ray, pixel)) return;
    const auto last = static_cast<int>(floorf(ray.leave));
    const auto label_at = [&](Float3 shift) {
      float found = 0;
      for (auto k = static_cast<int>(ceilf(ray.enter)); k <= last && !(fabsf(found) > 0); ++k)
        found = voxels.nearest(ray.at(static_cast<float>(k)) + shift);
      return found;
    };
    const float label = label_at({});
    bool shows = fabsf(label) > 0 && outline == 0;
    VOXMILL_ROLLED
    for (int side = 0; side < 4 && fabsf(label) > 0 && !shows; ++side)
      shows = label_at((side < 2 ? rays.right : rays.down) *
                       (side % 2 == 0 ? outline : -outline)) != label;
    const Float3 under = light_of(band.colours[pixel]);
    band.colours[pixel] = pixel_of(
        shows ? under * (1 - laying.weight) + colour_of_label(label) * laying.weight : under);
  }
};

// Draws a ring for each, as a pixel's y and x, and the radius there.
struct DrawRings {
  Band band;
  const Float3* rings;
  Rgba colour;
  float width;

  static Index voxels() { return 256; }
  VOXMILL_SHARED void operator()(Index number) const {
    const Float3 ring = rings[number];
    const Float3 reach = Float3::all(ring.z + width);
    const Point first = whole_part(ring - reach);
    const Point last = whole_part(ring + reach);
    for (Index y = larger(first.y, band.first_row);
         y <= smaller(last.y, band.first_row + band.rows - 1); ++y) {
      for (auto x = larger<Index>(first.x, 0); x <= smaller(last.x, band.colours.extent.x - 1);
           ++x) {
        // All threads write the same colour, so their order does not matter.
        const float distance =
            hypotf(static_cast<float>(y) - ring.y, static_cast<float>(x) - ring.x);
        if (fabsf(distance - ring.z) <= width / 2)
          atomic_store(reinterpret_cast<Bits&>(band.colours[{0, y, x}]),
                       Bits{colour.r} | Bits{colour.g} << 8U | Bits{colour.b} << 16U | 255U << 24U);
      }
    }
  }
};

}  // namespace voxmill::internal::shaders
