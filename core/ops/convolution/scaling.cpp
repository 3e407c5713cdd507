#include "ops/convolution/scaling.hpp"

#include <algorithm>
#include <cmath>

#include "backend/field_tools.hpp"
#include "backend/loops.hpp"
#include "kernels/deconvolution.hpp"

namespace voxmill::internal::ops {
namespace {

float magnitude_of(Device& device, ConstField field) {
  const Summary values = summarise(device, field);
  return std::max({values.max, -values.min, 0.0F});
}

}  // namespace

int safe_exponent(double magnitude) {
  const bool is_safe = magnitude >= 0x1p-30 && magnitude <= 0x1p33;
  return is_safe || !std::isnormal(magnitude) ? 0 : -std::ilogb(magnitude);
}

// A few rows mostly show that all is well, which saves a pass. If others are so much larger that
// they overflow, that is reported like any overflow.
int safe_exponent(Device& device, ConstField field) {
  const Extent extent = field.extent;
  const Extent rows(1, std::min<Index>(extent.y, 4), std::min<Index>(extent.x, 1024));
  const float seen =
      magnitude_of(device, field.crop({{extent.z / 2, (extent.y - rows.y) / 2, 0}, rows}));
  return seen > 0 && safe_exponent(seen) == 0 ? 0 : safe_exponent(magnitude_of(device, field));
}

void scale(Device& device, ConstField source, Field target, int exponent) {
  // A float holds no larger factor.
  do {
    const int part = std::clamp(exponent, -126, 126);
    generate(device, target, Rescale{source, std::ldexp(1.0F, part), 0});
    source = target;
    exponent -= part;
  } while (exponent != 0);
}

void filter_at_safe_scale(Device& device, ConstField source, Field target,
                          const std::function<void(ConstField, Field)>& filter, int gain_exponent) {
  const int exponent = safe_exponent(device, source);
  if (exponent != 0) scale(device, source, target, exponent);
  filter(exponent != 0 ? target : source, target);
  if (exponent + gain_exponent != 0) scale(device, target, target, -exponent - gain_exponent);
}

}  // namespace voxmill::internal::ops
