#pragma once

#include "base/layers.hpp"

namespace voxmill::internal::testing {

// Tests see every layer.
using namespace live;

}  // namespace voxmill::internal::testing
