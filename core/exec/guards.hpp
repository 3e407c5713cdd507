#pragma once

#include "ops/operation.hpp"

// The checks that stand between a runner and a silently wrong result.

namespace voxmill::internal::exec {

Index count_not_finite(Device& device, const Channels& channels);

// Throws if any voxel of an input, which `name` calls so, was clipped on its way to float32.
void check_conversion(Index clipped, std::string_view name);

// Whether the item is free of NaN and infinity. Throws if it is not, and has to be.
bool check_input(Device& device, const Item& item, const Footprint& footprint, bool is_tile);
// Throws if a field of the further input `name` is not finite.
void check_other_input(Device& device, ConstField field, std::string_view name, bool is_part);

// For the result of a finite input: throws if float32 overflowed on the way.
void check_result(Device& device, const Channels& result);

}  // namespace voxmill::internal::exec
