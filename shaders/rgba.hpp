#pragma once

#include <cstdint>

#include "base/layers.hpp"

namespace voxmill::internal::shaders {

// A pixel. Its alpha is 255 where there is volume, and 0 around it.
struct alignas(4) Rgba {
  std::uint8_t r;
  std::uint8_t g;
  std::uint8_t b;
  std::uint8_t a;
};

}  // namespace voxmill::internal::shaders
