#pragma once

#include "backend/separable.hpp"
#include "ops/single_step.hpp"

namespace voxmill::internal::ops {

// The runner of an operation that is one SeparableFilter, made from these arguments.
template <class... Arguments>
std::unique_ptr<Runner> separable_step(Device& device, Extent extent,
                                       const Arguments&... arguments) {
  return single_step(
      device, extent,
      [filter = SeparableFilter(device, extent, arguments...)](ConstField in, Field out) mutable {
        filter.apply(in, out);
      },
      Watch::raises_alarm);
}

}  // namespace voxmill::internal::ops
