#pragma once

#include <functional>

#include "base/size.hpp"

namespace voxmill::internal::base {

// Runs `work`, whose loops use no more threads than `memory` has room for at `each`, but at least
// one.
void with_threads_for(Bytes memory, Bytes each, const std::function<void()>& work);

}  // namespace voxmill::internal::base
