#pragma once

#include "reference/grid.hpp"

namespace reference {

// The kernel's centre is index n / 2.
Grid convolve(const Grid& image, const Grid& kernel, const std::string& boundary);
// The same with the kernel flipped about that centre.
Grid correlate(const Grid& image, const Grid& kernel, const std::string& boundary);

// With periodic edges, from a flat start.
Grid richardson_lucy(const Grid& image, Grid psf, int iterations);

}  // namespace reference
