#pragma once

#include "base/index.hpp"

namespace voxmill::internal::data {

// The colour of an object in pictures and meshes, as 0xRRGGBB. Near numbers get far hues.
VOXMILL_SHARED constexpr std::uint32_t label_colour(Index label) {
  const auto number = static_cast<std::uint32_t>(label);
  // Steps of the golden ratio, round a wheel of six times 256 hues.
  const auto hue = static_cast<int>((number * 0x9E3779B9U >> 16U) * 1536U >> 16U);
  const auto darkest = static_cast<int>(72 + 20 * (number % 3));
  std::uint32_t colour = 0;
  for (int peak = 0; peak < 1536; peak += 512) {
    const int away = (hue - peak + 2304) % 1536 - 768;
    const int part = 512 - (away < 0 ? -away : away);
    const int full = part > 256 ? 256 : part;
    colour = colour << 8U |
             static_cast<std::uint32_t>(darkest + (240 - darkest) * (full < 0 ? 0 : full) / 256);
  }
  return colour;
}

}  // namespace voxmill::internal::data
