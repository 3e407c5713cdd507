#pragma once

#include "backend/devices.hpp"

namespace voxmill::internal::cuda {

// The GPUs that this build can use, or why there are none.
DeviceList list_gpus();
std::unique_ptr<Device> open_gpu(const DeviceInfo& info, const DeviceOptions& options);

}  // namespace voxmill::internal::cuda
