#pragma once

#include "data/value.hpp"

namespace voxmill::internal::live {

// Numbers against the iteration. A long run keeps only every second, fourth and so on, and the
// last.
class Curves {
 public:
  struct Curve {
    std::string name;
    // NaN from before it was plotted.
    std::vector<double> values;
  };

  // Drops the curves that the row lacks, and the points from this iteration on.
  void add(Index iteration, const Row& row);
  Table table() const;

  std::vector<double> iterations;
  std::vector<Curve> all;

 private:
  void keep_only(std::size_t points);
  void thin_out();

  Index stride_ = 1;
};

}  // namespace voxmill::internal::live
