#pragma once

#include <numbers>

#include "kernels/complex.hpp"
#include "kernels/field.hpp"

namespace voxmill::internal::kernels {

// The source less a constant, faded towards its edges by one row of `weights` for each axis.
struct Taper {
  ConstField source;
  ConstField weights;
  float offset;

  VOXMILL_SHARED float operator()(Point p) const {
    return (source[p] - offset) *
           (weights[{0, 0, p.z}] * weights[{0, 1, p.y}] * weights[{0, 2, p.x}]);
  }
};

// The power of a real volume, with frequency 0 at index n / 2. It reads no negative x frequency.
struct CentredPower {
  static constexpr bool raises_alarm = true;

  FieldOf<const Complex> spectrum;
  Extent extent;
  float scale;  // of the amplitude
  bool logarithmic;
  bool in_decibels;

  VOXMILL_SHARED float operator()(Point p) const {
    const Index sign = p.x < extent.x / 2 ? -1 : 1;
    const auto frequency = [&](int axis) {
      const Index k = sign * (p[axis] - extent[axis] / 2);
      return k < 0 ? k + extent[axis] : k;
    };
    const Complex value = spectrum[{frequency(0), frequency(1), frequency(2)}] * scale;
    const float power = value.re * value.re + value.im * value.im;
    if (in_decibels) return 20 * log10f(larger(hypotf(value.re, value.im), 1e-30F));
    return logarithmic ? log1pf(power) * std::numbers::log10e_v<float> : power;
  }
};

// The gain of a band of Butterworth filters, which is one half at either cut.
struct ButterworthBand {
  static constexpr int batch = 1;

  Extent grid;
  // The wavelength of each cut over the grid's side. One that is absent has zeros.
  PerAxis<float> shortest;
  PerAxis<float> longest;
  bool has_longest;
  float order;

  VOXMILL_SHARED Complex operator()(Point p) const {
    const auto steepened = [&](const PerAxis<float>& cut) {
      float squared = 0;
      for (int axis = 0; axis < 3; ++axis) {
        const float ratio = static_cast<float>(smaller(p[axis], grid[axis] - p[axis])) * cut[axis];
        squared += ratio * ratio;
      }
      return powf(squared, order);
    };
    const float low_pass = 1 / (1 + steepened(shortest));
    return {has_longest ? low_pass * (1 - 1 / (1 + steepened(longest))) : low_pass, 0};
  }
};

}  // namespace voxmill::internal::kernels
