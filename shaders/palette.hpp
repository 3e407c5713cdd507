#pragma once

#include "kernels/field.hpp"
#include "shaders/rgba.hpp"

// From values to pixels.

namespace voxmill::internal::shaders {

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

}  // namespace voxmill::internal::shaders
