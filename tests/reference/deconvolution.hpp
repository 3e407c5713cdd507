#pragma once

#include "reference/grid.hpp"

namespace reference {

struct Deconvolution {
  std::string method;
  std::string boundary;
  int iterations = 1;
  double tv = 0;
  double background = 0;
  Real3 spacing{1, 1, 1};
  double alpha = 0.02;
};

// The Wiener methods are periodic over the estimate, so they match only where its size is fast.
Grid deconvolve(const Grid& image, Grid psf, const Deconvolution& settings);

}  // namespace reference
