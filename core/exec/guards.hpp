#pragma once

#include "ops/operation.hpp"

// The checks that stand between a runner and a silently wrong result.

namespace voxmill::internal::exec {

// Throws OutOfMemory at once if the device cannot have `needed` more bytes.
void require_memory(Device& device, Bytes needed);

Index count_not_finite(Device& device, const Channels& channels);

// Throws if any voxel of the input was clipped on its way to float32.
void check_conversion(Index clipped);

// Whether the item is free of NaN and infinity. Throws if it is not, and has to be.
bool check_input(Device& device, const Item& item, const Footprint& footprint,
                 bool is_tile = false);

// For the result of a finite input: throws if float32 overflowed on the way.
void check_result(Device& device, const Channels& result);

}  // namespace voxmill::internal::exec
