#pragma once

#include "reference/grid.hpp"

namespace reference {

// The kernel's centre is index n / 2.
Grid convolve(const Grid& image, const Grid& kernel, const std::string& boundary);
// The same with the kernel flipped about that centre.
Grid correlate(const Grid& image, const Grid& kernel, const std::string& boundary);

}  // namespace reference
