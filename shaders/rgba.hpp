#pragma once

#include <cstdint>

#include "base/layers.hpp"

namespace voxmill::internal::shaders {

// A pixel. Its colour is not multiplied by its alpha, which is 0 where there is nothing.
struct alignas(4) Rgba {
  std::uint8_t r;
  std::uint8_t g;
  std::uint8_t b;
  std::uint8_t a;
};

}  // namespace voxmill::internal::shaders
