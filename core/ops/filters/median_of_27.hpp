#pragma once

#include "backend/device.hpp"
#include "kernels/boundary.hpp"

namespace voxmill::internal::backend::cuda {

// The 3 x 3 x 3 median, for planes of fewer than 2^31 elements. It raises the device's alarm.
void median_of_27(Device& device, ConstField source, Field target, Boundary boundary);

}  // namespace voxmill::internal::backend::cuda
