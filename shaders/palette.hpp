#pragma once

#include "kernels/sampler.hpp"
#include "shaders/canvas.hpp"

// From values to colours and opacities.

namespace voxmill::internal::shaders {

struct Palette {
  static constexpr int size = 256;

  float low;
  float scale;
  const Rgba* colours;

  VOXMILL_SHARED float level(float value) const { return saturated((value - low) * scale); }
  VOXMILL_SHARED Float3 colour(float value) const {
    return colour_of(colours[static_cast<int>(floorf(level(value) * (size - 1) + 0.5F))]);
  }
};

// The colour of each value in 3D, and its density: how much it dims light in a unit of length.
// Both go on unchanged beyond the ends of the table.
struct Transfer {
  static constexpr int size = 512;

  struct Entry {
    Rgba colour;
    float density;
    // The sum of the densities of all entries before it, which gives the mean over any range.
    float total;
  };

  float low;
  float scale;
  const Entry* entries;

  // In entries. NaN is far below them.
  VOXMILL_SHARED float place_of(float value) const {
    const float place = (value - low) * scale;
    return place > -1e6F ? smaller(place, 1e6F) : -1e6F;
  }
  VOXMILL_SHARED const Entry& at(float place) const {
    return entries[static_cast<int>(clamped(place, 0.0F, size - 1.0F))];
  }
  VOXMILL_SHARED float total_below(float place) const {
    const float first = floorf(clamped(place, 0.0F, size - 1.0F));
    const Entry& entry = entries[static_cast<int>(first)];
    return entry.total + entry.density * (place - first);
  }
  // Nothing between two samples is missed, however thin.
  VOXMILL_SHARED float mean_density(float from, float to) const {
    if (fabsf(to - from) < 1) return at((from + to) / 2).density;
    return quick_quotient(total_below(to) - total_below(from), to - from);
  }
};

}  // namespace voxmill::internal::shaders
