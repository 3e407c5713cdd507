#pragma once

#include <vector>

#include "data/volume.hpp"
#include "shaders/rgba.hpp"

namespace voxmill::internal::render {

struct Thumbnail {
  Index width = 0;
  Index height = 0;
  std::vector<Rgba> pixels;
};

// What a kernel looks like, and what it does to each frequency. Planes go by their normal.
struct KernelReport {
  Extent extent;
  double sum = 0;
  PerAxis<Thumbnail> slices;     // through the centre, without a large kernel's faint margins
  PerAxis<Thumbnail> responses;  // the gain on a logarithmic scale, with zero frequency central
  PerAxis<std::vector<float>> gains;  // along each axis, from 0 to half a cycle per voxel
};

// Of its first channel.
KernelReport report_on_kernel(const Volume& kernel);

}  // namespace voxmill::internal::render
