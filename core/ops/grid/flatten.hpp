#pragma once

#include "backend/device.hpp"
#include "kernels/flattening.hpp"

namespace voxmill::internal::backend::cuda {

// The target is one voxel long on that axis. The source's rows start on 16-byte boundaries. It
// raises the device's alarm.
void flatten(Device& device, ConstField source, Field target, int axis, Flattening kind);

}  // namespace voxmill::internal::backend::cuda
