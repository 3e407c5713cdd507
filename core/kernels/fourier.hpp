#pragma once

#include <numbers>

#include "kernels/complex.hpp"
#include "kernels/field.hpp"

namespace voxmill::internal::kernels {

using ConstComplexField = FieldOf<const Complex>;

struct AsComplex {
  ConstField source;

  VOXMILL_SHARED Complex operator()(Point p) const { return {source[p], 0}; }
};

// Swaps y and x.
struct Transpose {
  ConstComplexField source;

  VOXMILL_SHARED Complex operator()(Point p) const { return source[{p.z, p.x, p.y}]; }
};

// One pass of Stockham's FFT along z or y: it joins `radix` transforms of length `span` into one.
struct FourierPass {
  static constexpr int batch = 1;

  ConstComplexField source;
  const Complex* roots;  // exp(-2 pi i k / length)
  int axis;
  int radix;
  int span;

  // Calls add(term, root) for each product in the sum at p. A row shares its roots.
  template <class Add>
  VOXMILL_SHARED void for_each_term(Point p, const Add& add) const {
    const auto length = static_cast<int>(source.extent[axis]);
    const auto position = static_cast<int>(p[axis]);
    const int joined = span * radix;
    const int turn = position % joined * (length / joined);
    const Index stride = axis == 0 ? source.plane_stride : source.row_stride;
    const int first = position / joined * span + position % span;
    for (int i = 0, root = 0; i < radix; ++i) {
      add(&source[p] + (first + i * (length / radix) - position) * stride, roots[root]);
      root += root + turn < length ? turn : turn - length;
    }
  }

  VOXMILL_SHARED Complex operator()(Point p) const {
    Complex sum{};
    for_each_term(p, [&](const Complex* term, Complex root) { sum = sum + *term * root; });
    return sum;
  }
};

// The source times a factor for each position along z or y, and zero past its end.
struct Modulate {
  ConstComplexField source;
  const Complex* factors;
  int axis;
  // Reads position -k for k, which makes a forward transform an inverse one.
  bool reversed;

  VOXMILL_SHARED Complex operator()(Point p) const {
    const Index position = axis == 0 ? p.z : p.y;
    const Index length = source.extent[axis];
    if (position >= length) return {};
    const Index stride = axis == 0 ? source.plane_stride : source.row_stride;
    const Index move = reversed && position > 0 ? length - 2 * position : 0;
    return (&source[p])[move * stride] * factors[position];
  }
};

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
  ConstComplexField spectrum;
  Extent extent;
  float scale;  // of the amplitude
  bool logarithmic;

  VOXMILL_SHARED float operator()(Point p) const {
    const Index sign = p.x < extent.x / 2 ? -1 : 1;
    const auto frequency = [&](int axis) {
      const Index k = sign * (p[axis] - extent[axis] / 2);
      return k < 0 ? k + extent[axis] : k;
    };
    const Complex value = spectrum[{frequency(0), frequency(1), frequency(2)}] * scale;
    const float power = value.re * value.re + value.im * value.im;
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
