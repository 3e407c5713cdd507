#pragma once

#include "backend/device.hpp"
#include "kernels/resampling.hpp"

namespace voxmill::internal::backend::cuda {

// For a map under which each row of the target runs along a row of the source, as in every scaling
// and in deskewing, in steps of under 16 voxels. That row holds `Most` voxels or more. It raises
// the device's alarm.
template <int Most>
void interpolate_rows(Device& device, Field target, const Interpolate<Most>& job);

}  // namespace voxmill::internal::backend::cuda
