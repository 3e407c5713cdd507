#pragma once

#include <functional>

#include "backend/device.hpp"

// An FFT adds up all of its values and divides by their count, so float32 runs out long before the
// values themselves reach its ends. Such values go through it scaled by a power of two, which is
// exact.

namespace voxmill::internal::ops {

// The power of two that brings this magnitude near 1, or 0 if it is safe as it is.
int safe_exponent(double magnitude);
// The same for a volume.
int safe_exponent(Device& device, ConstField field);
// target = source * 2^exponent. They may be the same.
void scale(Device& device, ConstField source, Field target, int exponent);

// Calls filter(source, target), which must be linear and able to work in place. Its result is too
// large by 2^`gain_exponent`.
void filter_at_safe_scale(Device& device, ConstField source, Field target,
                          const std::function<void(ConstField, Field)>& filter,
                          int gain_exponent = 0);

}  // namespace voxmill::internal::ops
