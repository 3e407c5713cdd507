#pragma once

#include <memory>

#include "backend/convolver.hpp"
#include "backend/device.hpp"

namespace voxmill::internal::backend::cpu {

// `width` is 4, 8 or 16, and at most simd_width().
std::unique_ptr<Convolver> make_convolver(Device& device, const ConvolutionGrid& grid, int width);

}  // namespace voxmill::internal::backend::cpu
