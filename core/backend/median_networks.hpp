#pragma once

#include <string>

#include "base/index.hpp"

namespace voxmill::internal::backend {

// CUDA source for all that march_medians calls, for so many slabs of so many values. These
// overloads in straight lines compile many times faster than the templates of kernels/selection.hpp
// unfold.
std::string median_networks(Index depth, Index slab);

}  // namespace voxmill::internal::backend
