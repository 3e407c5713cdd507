#pragma once

#include "base/layers.hpp"

namespace voxmill::internal::shaders {

// How matter takes light. Each number runs from 0 to 1.
struct Material {
  float relief = 1;  // how much the slope of its surfaces counts
  float gloss = 0.3F;
  float glow = 0;            // the part of its colour that needs no light
  bool hides_steps = false;  // its slopes are taken over more voxels

  friend bool operator==(const Material&, const Material&) = default;
};

}  // namespace voxmill::internal::shaders
