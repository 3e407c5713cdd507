#pragma once

#include <vector>

#include "backend/sorting_network.hpp"
#include "kernels/field.hpp"

namespace voxmill::internal::ops {

// A sorting network for the medians of a stretch of voxels along y or z, which share most of their
// windows and so most of the sorting (Adams 2021). Each SIMD lane runs it for its own x.
class CpuMedian {
 public:
  // For a larger window, the network would no longer fit in a cache.
  static constexpr Index largest_window = 20'000;

  CpuMedian(Extent extent, Extent window);
  // The source is what Windows::extend gives.
  void apply(ConstField extended, Field target) const;

 private:
  template <int Width>
  void apply_in_lanes(ConstField extended, Field target) const;

  bool is_turned_;  // so that y stands for z
  Extent window_;
  Index stretch_;
  // Between slots, the first of which start with the values of the stretch's windows.
  std::vector<SortingNetwork::Comparison> comparisons_;
  std::vector<int> medians_;
  int slots_ = 0;
};

}  // namespace voxmill::internal::ops
