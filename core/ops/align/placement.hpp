#pragma once

#include <vector>

#include "data/extent.hpp"

namespace voxmill::internal::ops {

// What aligning two tiles of a mosaic found: the second must move so much further than the first.
struct Seam {
  std::size_t first;
  std::size_t second;
  PerAxis<double> shift;
  double quality;
};

// The shift of each tile that agrees best with all the seams. One that contradicts the others is
// removed. Tiles that hang together have no shift on average, so they stay where the stage put
// them.
std::vector<PerAxis<double>> agreed_shifts(std::size_t tiles, std::vector<Seam>& seams);

}  // namespace voxmill::internal::ops
