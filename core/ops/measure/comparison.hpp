#pragma once

#include <array>
#include <optional>

#include "data/volume.hpp"

namespace voxmill::internal::ops {

struct Comparison {
  double rmse = 0;
  double max_difference = 0;
  std::array<Index, 5> max_difference_at{};  // t, c, z, y, x; the first of equals
  double data_range = 0;
  // In decibels. Infinite for equal volumes; otherwise nothing without a range.
  std::optional<double> psnr;
  // Wang et al. 2004, over boxes of 7 voxels a side that lie inside. Nothing without a range.
  std::optional<double> ssim;
};

// In float64, from the stored values. The range is by default that of the reference.
// Throws if the shapes differ, or a value is not finite.
Comparison compare(const Volume& volume, const Volume& reference, std::optional<double> data_range,
                   Monitor& monitor);

}  // namespace voxmill::internal::ops
