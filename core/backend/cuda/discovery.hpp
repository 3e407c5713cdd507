#pragma once

#include "backend/devices.hpp"

namespace voxmill::internal::backend::cuda {

// The GPUs that this build can use, or why there are none.
DeviceList list_gpus();
std::string what_is_missing(int ordinal);
std::unique_ptr<Device> open_gpu(const DeviceInfo& info, const DeviceOptions& options);

// The thread's CUcontext, which may be null; nothing without a driver. Unlike cudaSetDevice,
// setting it never makes a context on a GPU that had none.
std::optional<void*> current_context();
void set_context(void* context) noexcept;

}  // namespace voxmill::internal::backend::cuda
