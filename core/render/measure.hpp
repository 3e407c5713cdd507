#pragma once

#include <optional>
#include <span>
#include <vector>

#include "render/layer.hpp"
#include "render/look.hpp"
#include "render/space.hpp"

// Numbers read from a layer. Positions are in its voxels.

namespace voxmill::internal::render {

// target[p] = the channel's value at origin + p * steps; NaN outside the volume.
void probe(Device& device, const Layer::Channel& channel, Vec3 origin, const PerAxis<Vec3>& steps,
           bool linear, Field target);

// Of an even sample of the voxels, or all of a small volume's.
struct Histogram {
  Limits range;
  std::vector<float> counts;
  Limits automatic;      // all but the darkest and the brightest 0.02%
  double threshold = 0;  // Otsu's, between the background and the objects
};

std::vector<Histogram> histograms_of(Device& device, const Layer& layer);
// The look's own limits, or else automatic ones, which a diverging map centres on zero.
Limits limits_of(const ChannelLook& look, const Histogram& histogram);

// The nearest voxel's; NaN outside.
float value_in(Device& device, const Layer::Channel& channel, Vec3 position);

// Evenly spaced values from one end to the other, both included, about four to a voxel.
std::vector<float> profile_of(Device& device, const Layer::Channel& channel, Vec3 from, Vec3 to);

// Where the highest peak crosses the level half way up from the lowest value, in samples.
struct PeakWidth {
  double left;
  double right;
  double level;
};
std::optional<PeakWidth> width_at_half_maximum(std::span<const float> profile);

// Of every finite voxel in the part of the box that lies within the layer.
struct BoxStatistics {
  Index count = 0;
  double min = 0;
  double max = 0;
  double mean = 0;
  double deviation = 0;  // the population's
};
BoxStatistics statistics_in(Device& device, const Layer::Channel& channel, const Box& box);

// Nothing if the box lies outside.
std::optional<Box> clipped_to(const Box& box, Extent extent);

}  // namespace voxmill::internal::render
