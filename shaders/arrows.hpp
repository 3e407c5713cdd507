#pragma once

#include "shaders/palette.hpp"
#include "shaders/sampling.hpp"

// Vector fields on slices.

namespace voxmill::internal::shaders {

// The part of a field that lies in a picture's plane. Its space is that of the pixels.
struct PlaneVectors {
  VectorVoxels field;
  Float3 to_right;
  Float3 to_down;

  VOXMILL_SHARED Float3 at(Float3 pixel) const {
    const Float3 vector = field.at(pixel);
    return {0, inner(vector, to_down), inner(vector, to_right)};
  }
};

// Draws an arrow in each square cell of the canvas. A vector of length 1 would cross the cell.
struct Arrows {
  PlaneVectors vectors;
  float side;

  static VOXMILL_SHARED float to_segment(float x, float y, float end_x, float end_y) {
    const float part = saturated((x * end_x + y * end_y) / (end_x * end_x + end_y * end_y));
    return hypotf(x - part * end_x, y - part * end_y);
  }

  VOXMILL_SHARED void operator()(const Band& band, Point pixel) const {
    Rgba& under = band.colours[pixel];
    const Float3 middle =
        floored(Float3(pixel) * (1 / side)) * side + Float3(0, side - 1, side - 1) * 0.5F;
    const Float3 vector = vectors.at(middle) * side;
    const float size = norm(vector);
    if (!is_finite(size) || size < side / 15 || under.a == 0) return;
    const float shaft = smaller(size, 0.85F * side);
    const Float3 offset = Float3(pixel) - middle;
    // Measured back from the tip, and away from the shaft.
    const float back = shaft / 2 - inner(offset, vector) / size;
    const float aside = fabsf(offset.x * vector.y - offset.y * vector.x) / size;
    const float distance = smaller(to_segment(back, aside, shaft, 0),
                                   to_segment(back, aside, 0.32F * shaft, 0.18F * shaft));
    const float half_width = larger(side / 32, 0.65F);
    const float ink = saturated(half_width + 0.5F - distance);
    const float shadow = 1 - 0.5F * saturated(2.5F * half_width + 0.5F - distance);
    under = pixel_of(colour_of(under) * (shadow * (1 - ink)) + Float3::all(ink));
  }
};

// Streaks the canvas with noise that is smeared along the field: line-integral convolution.
struct Streaks {
  static constexpr int steps = 18;

  PlaneVectors vectors;
  float grain;  // in pixels
  // Where the first pixel lies in the noise, which so moves with the picture.
  Float3 anchor;

  VOXMILL_SHARED float noise(Float3 pixel) const {
    const Float3 at = pixel * (1 / grain) + anchor;
    const Point corner = whole_part(at);
    const auto row = [&](Index y) {
      const auto first = static_cast<unsigned>(y * 40503 + corner.x);
      return mix(scrambled(first), scrambled(first + 1), fraction_of(at.x));
    };
    return mix(row(corner.y), row(corner.y + 1), fraction_of(at.y)) - 0.5F;
  }

  VOXMILL_SHARED void operator()(const Band& band, Point pixel) const {
    Rgba& under = band.colours[pixel];
    if (under.a == 0 || !(norm(vectors.at(pixel)) > 1e-4F)) return;
    float sum = noise(pixel);
    for (int way = -1; way <= 1; way += 2) {
      Float3 at = pixel;
      Float3 heading;
      for (int i = 0; i < steps; ++i) {
        // The last heading stands in for a first guess at the midpoint.
        heading =
            normalised(vectors.at(at + heading * 0.5F)) * (0.8F * grain * static_cast<float>(way));
        if (inner(heading, heading) == 0) break;
        at = at + heading;
        sum += noise(at) * (1 - static_cast<float>(i) / steps);
      }
    }
    const float streak = clamped(sum * 0.4F, -1.0F, 1.0F);
    under =
        pixel_of(colour_of(under) * (0.9F + 0.45F * streak) + Float3::all(0.07F * (1 + streak)));
  }
};

}  // namespace voxmill::internal::shaders
