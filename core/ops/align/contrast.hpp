#pragma once

#include "ops/align/pyramid.hpp"

namespace voxmill::internal::ops {

// How the values of one volume follow from the other's, learnt afresh from their joint histogram
// whenever they have moved. Following its pulls raises their mutual information.
class Contrast {
 public:
  explicit Contrast(Device& device);

  // Once the level is loaded: takes the slopes of uneven light out of its own.
  void prepare(const Level& level) const;
  // For the level's samples as they are moved now. Nothing if too few overlap. Where the
  // contrasts are alike, the pulls are those of the evened ones.
  std::optional<Pulls> learn(const Level& level);

 private:
  std::vector<double> count(const Level& level, ConstField moved) const;
  bool remove_shading(const Level& level, SumShading rule, Field target) const;

  Device& device_;
  List<Index> counts_;
  List<float> scores_;
  std::array<Buffer, 2> shading_;
};

struct Match {
  // From 0 for edges that agree no better than by chance, to 1.
  double quality = 0;
  // The share of the smaller volume that was compared.
  double overlap = 0;
  // How well the places of fine detail correlate. Uneven light, which matches itself where it is,
  // has none.
  double detail = 0;
  // A deformation makes even strangers look somewhat alike.
  bool is_deformed = false;

  double evidence() const;
  // Whether there is no need to look for a better one; and whether it is not to be trusted.
  bool convinces() const;
  bool is_poor() const;
};

Match match_at(Device& device, const Level& level, ConstField moved);

}  // namespace voxmill::internal::ops
