#pragma once

#include <string_view>
#include <vector>

#include "ops/operation.hpp"

namespace voxmill::internal::ops {

const std::vector<OperationType>& operations();

// Throws UsageError, with the nearest name, if there is none.
const OperationType& operation_named(std::string_view name);

}  // namespace voxmill::internal::ops
