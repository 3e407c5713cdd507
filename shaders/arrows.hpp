#pragma once

#include "kernels/sampler.hpp"
#include "shaders/palette.hpp"

namespace voxmill::internal::shaders {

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

}  // namespace voxmill::internal::shaders
