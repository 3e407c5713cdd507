#pragma once

#include "reference/grid.hpp"

namespace reference {

// As scipy.ndimage.gaussian_filter, but with derivatives that are exact on a parabola.
// Axes of length 1 are left alone.
Grid gaussian(const Grid& image, Real3 sigma, const std::string& boundary, Int3 order = {});

// The value at `fraction` of the way through the sorted box: 0, 0.5 or 1.
Grid rank_filter(const Grid& image, Int3 size, double fraction, const std::string& boundary);

}  // namespace reference
