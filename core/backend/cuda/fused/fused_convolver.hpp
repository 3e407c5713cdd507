#pragma once

#include "backend/convolver.hpp"
#include "backend/cuda/cuda_device.hpp"

namespace voxmill::internal::backend::fused {

// Null if a side of the grid does not fit this GPU.
std::unique_ptr<Convolver> make_convolver(cuda::CudaDevice& device, const ConvolutionGrid& grid);

}  // namespace voxmill::internal::backend::fused
