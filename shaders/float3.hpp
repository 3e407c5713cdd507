#pragma once

#include "data/extent.hpp"
#include "kernels/maths.hpp"

namespace voxmill::internal::shaders {

// A position or a direction as z, y, x; or a colour as red, green, blue.
struct Float3 : PerAxis<float> {
  constexpr Float3() = default;
  constexpr Float3(float first, float second, float third) : PerAxis{first, second, third} {}
  template <class T>
  constexpr Float3(const PerAxis<T>& other)
      : PerAxis{static_cast<float>(other.z), static_cast<float>(other.y),
                static_cast<float>(other.x)} {}

  static constexpr Float3 all(float value) { return {value, value, value}; }

  friend constexpr Float3 operator+(Float3 a, Float3 b) {
    return {a.z + b.z, a.y + b.y, a.x + b.x};
  }
  friend constexpr Float3 operator-(Float3 a, Float3 b) {
    return {a.z - b.z, a.y - b.y, a.x - b.x};
  }
  friend constexpr Float3 operator*(Float3 a, Float3 b) {
    return {a.z * b.z, a.y * b.y, a.x * b.x};
  }
  friend constexpr Float3 operator*(Float3 a, float factor) { return a * all(factor); }
};

VOXMILL_SHARED float inner(Float3 a, Float3 b) { return a.z * b.z + a.y * b.y + a.x * b.x; }
VOXMILL_SHARED float norm(Float3 a) { return sqrtf(inner(a, a)); }
// Zero for a vector that has no direction.
VOXMILL_SHARED Float3 normalised(Float3 a) {
  const float squared = inner(a, a);
  return squared > 1e-30F && is_finite(squared) ? a * quick_inverse_root(squared) : Float3();
}
VOXMILL_SHARED Float3 floored(Float3 a) { return {floorf(a.z), floorf(a.y), floorf(a.x)}; }
VOXMILL_SHARED Point whole_part(Float3 a) {
  return {static_cast<int>(floorf(a.z)), static_cast<int>(floorf(a.y)),
          static_cast<int>(floorf(a.x))};
}
VOXMILL_SHARED float fraction_of(float value) { return value - floorf(value); }
// NaN gives 0.
VOXMILL_SHARED float saturated(float value) { return value > 0 ? smaller(value, 1.0F) : 0; }

// Evenly spread from 0 to 1, and unrelated for any two numbers.
VOXMILL_SHARED float scrambled(unsigned number) {
  number = (number ^ number >> 16U) * 0x7FEB352DU;
  number = (number ^ number >> 15U) * 0x846CA68BU;
  return static_cast<float>((number ^ number >> 16U) >> 8U) * 0x1p-24F;
}

// An affine map.
struct Placement {
  PerAxis<Float3> columns;
  Float3 offset;

  VOXMILL_SHARED Float3 direction(Float3 v) const {
    return columns.z * v.z + columns.y * v.y + columns.x * v.x;
  }
  VOXMILL_SHARED Float3 point(Float3 p) const { return direction(p) + offset; }
  // A gradient goes the other way.
  VOXMILL_SHARED Float3 gradient_back(Float3 g) const {
    return {inner(columns.z, g), inner(columns.y, g), inner(columns.x, g)};
  }
};

}  // namespace voxmill::internal::shaders
