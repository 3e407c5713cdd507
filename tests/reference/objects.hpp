#pragma once

#include "reference/grid.hpp"

namespace reference {

// As scipy.ndimage.label, where neighbours may differ along so many axes at once.
Grid components(const Grid& mask, int axes);
// To the nearest zero.
Grid distances(const Grid& mask, Real3 spacing);

}  // namespace reference
