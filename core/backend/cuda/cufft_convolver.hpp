#pragma once

#include "backend/convolver.hpp"
#include "backend/cuda/cuda_device.hpp"

namespace voxmill::internal::backend::cuda {

std::unique_ptr<Convolver> make_cufft_convolver(CudaDevice& device, const ConvolutionGrid& grid);

}  // namespace voxmill::internal::backend::cuda
