#pragma once

#include "ops/align/pyramid.hpp"

namespace voxmill::internal::ops {

// How the values of one volume follow from the other's, learnt afresh from their joint histogram
// whenever they have moved. Following its pulls raises their mutual information.
class Contrast {
 public:
  explicit Contrast(Device& device);

  // For the level's samples as they are moved now. Nothing if too few overlap.
  std::optional<Pulls> learn(const Level& level);

 private:
  Device& device_;
  List<Index> counts_;
  List<float> scores_;
};

struct Match {
  // From 0 for edges that agree no better than by chance, to 1.
  double quality = 0;
  // The share of the smaller volume that was compared.
  double overlap = 0;

  double evidence() const;
  bool is_poor() const;
};

// Of the level's samples as they are moved now.
Match match_at(Device& device, const Level& level);

}  // namespace voxmill::internal::ops
