#pragma once

#include <vector>

#include "base/index.hpp"

namespace voxmill::internal::backend {

// Batcher's odd-even merging, as a list of comparisons among numbered values.
class SortingNetwork {
 public:
  using Run = std::vector<int>;
  struct Comparison {
    int a;
    int b;
    int lesser;
    int greater;
  };

  Run inputs(Index count);
  // Of two runs that are in order.
  Run merged(const Run& a, const Run& b);
  Run sorted(const Run& run);

  const std::vector<Comparison>& comparisons() const { return comparisons_; }
  int value_count() const { return value_count_; }

 private:
  void append_in_order(Run& run, int a, int b);

  std::vector<Comparison> comparisons_;
  int value_count_ = 0;
};

}  // namespace voxmill::internal::backend
