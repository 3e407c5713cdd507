#pragma once

#include "ops/align/pyramid.hpp"

namespace voxmill::internal::ops {

// Tries every shift of the moving volume at once, by FFT.
class ShiftSearch {
 public:
  ShiftSearch(Device& device, const LevelPlan& plan);
  // Zero if the volumes differ too much in size, and it then finds nothing.
  static Bytes memory_for(const LevelPlan& plan);

  // The shift at which the feature correlates best, either way.
  std::optional<WorldMap> best(const Level& level, Feature feature);

 private:
  Device* device_;
  // A grid like the samples' that covers the moving volume.
  Scale cover_;
  std::unique_ptr<Convolver> convolver_;
  Spectrum spectrum_;
  Buffer moving_;
  Buffer powers_;
  std::vector<Buffer> sums_;
};

}  // namespace voxmill::internal::ops
