#pragma once

#include "backend/convolver.hpp"
#include "backend/cuda/cuda_device.hpp"

namespace voxmill::internal::backend::fused {

// Null if a side of the grid does not fit this GPU, or the kernels cannot be compiled. Without
// `wait`, also while they are being compiled.
std::unique_ptr<Convolver> make_convolver(cuda::CudaDevice& device, const ConvolutionGrid& grid,
                                          bool wait);

}  // namespace voxmill::internal::backend::fused
