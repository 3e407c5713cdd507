#pragma once

#include <limits>

#include "data/volume.hpp"

namespace voxmill::internal::data {

// Over the finite values only.
struct Statistics {
  double min = std::numeric_limits<double>::infinity();
  double max = -std::numeric_limits<double>::infinity();
  double sum = 0;
  Index finite = 0;
  Index not_finite = 0;

  double mean() const { return sum / static_cast<double>(finite); }
  void merge(const Statistics& other);
};

Statistics statistics_of(ConstStridedView view);
Statistics statistics_of(const Volume& volume);

}  // namespace voxmill::internal::data
