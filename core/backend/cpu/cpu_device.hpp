#pragma once

#include <memory>

#include "backend/device.hpp"

namespace voxmill::internal::backend::cpu {

DeviceInfo describe();
std::unique_ptr<Device> open(const DeviceOptions& options);

}  // namespace voxmill::internal::backend::cpu
