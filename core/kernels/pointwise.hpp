#pragma once

#include "kernels/complex.hpp"
#include "kernels/field.hpp"

namespace voxmill::internal::kernels {

struct Fill {
  float value;

  VOXMILL_SHARED float operator()(Point) const { return value; }
};

struct ReplaceNotFinite {
  ConstField field;
  float replacement;

  VOXMILL_SHARED float operator()(Point p) const {
    const float value = field[p];
    return is_finite(value) ? value : replacement;
  }
};

// Shifts a kernel by multiplying its spectrum with a phase ramp on each axis.
struct ShiftSpectrum {
  FieldOf<const Complex> spectrum;
  FieldOf<const Complex> ramps;  // one row per axis

  VOXMILL_SHARED Complex operator()(Point p) const {
    return spectrum[p] * (ramps[{0, 0, p.z}] * ramps[{0, 1, p.y}] * ramps[{0, 2, p.x}]);
  }
};

}  // namespace voxmill::internal::kernels
