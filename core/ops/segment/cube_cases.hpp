#pragma once

#include <vector>

#include "kernels/cubes.hpp"

namespace voxmill::internal::ops {

// The triangles for each set of a cell's corners that lie inside.
std::vector<CubeCase> cube_cases();

}  // namespace voxmill::internal::ops
