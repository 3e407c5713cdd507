#pragma once

#include <cuda_runtime_api.h>

#include "base/size.hpp"

namespace voxmill::internal::backend::cuda {

// Throws Error on failure. `doing` completes "while ...". The runtime's last error is cleared, so
// that a failure which is caught does not surface again at the next launch.
void check(cudaError_t status, const char* doing);
// The same, but a lack of memory is OutOfMemory, with the size.
void check_allocation(cudaError_t status, Bytes size);

}  // namespace voxmill::internal::backend::cuda
