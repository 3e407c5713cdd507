#pragma once

#include <cuda_runtime_api.h>

#include "backend/convolver.hpp"
#include "kernels/fft/general.hpp"

// Starts the passes of kernels/fft/general.hpp.
namespace voxmill::internal::backend::fused {

void launch_general(const fft::GeneralShape& shape, const fft::ColumnPass& pass, fft::Ways ways,
                    cudaStream_t stream);
void launch_general(const fft::GeneralShape& shape, const fft::RowPass& pass, fft::Ways ways,
                    cudaStream_t stream, const Link& link = {});

}  // namespace voxmill::internal::backend::fused
