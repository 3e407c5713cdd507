#pragma once

#ifndef __CUDACC_RTC__
#include <math.h>  // CUDA has these names outside std too
#endif

#include "kernels/maths.hpp"

// What formulas and rules can do to single values, on any device and in either precision.

// entry(name, operands, value). Those up to `select` are cheap.
// clang-format off
#define VOXMILL_FUNCTIONS(entry)                                            \
  entry(copy, 1, a)                                                         \
  entry(negate, 1, -a)                                                      \
  entry(add, 2, a + b)                                                      \
  entry(subtract, 2, a - b)                                                 \
  entry(multiply, 2, a * b)                                                 \
  entry(less, 2, truth<T>(a < b))                                           \
  entry(less_equal, 2, truth<T>(a <= b))                                    \
  entry(equal, 2, truth<T>(a == b))                                         \
  entry(unequal, 2, truth<T>(a != b))                                       \
  entry(both, 2, truth<T>(a != 0) * truth<T>(b != 0))                       \
  entry(either, 2, a != 0 ? T{1} : truth<T>(b != 0))                        \
  entry(min, 2, a < b || a != a ? a : b)                                    \
  entry(max, 2, a > b || a != a ? a : b)                                    \
  entry(abs, 1, fabs(a))                                                    \
  entry(select, 3, a != 0 ? b : c)                                          \
  entry(divide, 2, a / b)                                                   \
  entry(pow, 2, pow(a, b))                                                  \
  entry(mod, 2, with_sign_of(fmod(a, b), b))                                \
  entry(sign, 1, a != a ? a : truth<T>(a > 0) - truth<T>(a < 0))            \
  entry(floor, 1, floor(a))                                                 \
  entry(ceil, 1, ceil(a))                                                   \
  entry(rint, 1, floor(a + T{0.5}))                                         \
  entry(sqrt, 1, sqrt(a))                                                   \
  entry(exp, 1, exp(a))                                                     \
  entry(log, 1, log(a))                                                     \
  entry(log2, 1, log2(a))                                                   \
  entry(log10, 1, log10(a))                                                 \
  entry(sin, 1, sin(a))                                                     \
  entry(cos, 1, cos(a))                                                     \
  entry(tan, 1, tan(a))                                                     \
  entry(asin, 1, asin(a))                                                   \
  entry(acos, 1, acos(a))                                                   \
  entry(atan, 1, atan(a))                                                   \
  entry(atan2, 2, atan2(a, b))                                              \
  entry(sinh, 1, sinh(a))                                                   \
  entry(cosh, 1, cosh(a))                                                   \
  entry(tanh, 1, tanh(a))                                                   \
  entry(asinh, 1, asinh(a))                                                 \
  entry(acosh, 1, acosh(a))                                                 \
  entry(atanh, 1, atanh(a))                                                 \
  entry(noise, 4, value_noise(a, b, c, d))
// clang-format on

namespace voxmill::internal::kernels {

using RandomKey = unsigned long;

// The finaliser of SplitMix64.
VOXMILL_SHARED RandomKey scrambled(RandomKey bits) {
  bits = (bits ^ bits >> 30U) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27U) * 0x94D049BB133111EB;
  return bits ^ bits >> 31U;
}

VOXMILL_SHARED RandomKey next_key(RandomKey key, Index number) {
  return scrambled(key + static_cast<RandomKey>(number + 1) * 0x9E3779B97F4A7C15);
}

// Uniform in [0, 1).
VOXMILL_SHARED float random_at(RandomKey key, Index voxel) {
  return static_cast<float>(static_cast<int>(next_key(key, voxel) >> 40U)) * 0x1p-24F;
}

template <class T>
VOXMILL_SHARED T truth(bool holds) {
  return holds ? 1 : 0;
}

template <class T>
VOXMILL_SHARED T with_sign_of(T remainder, T divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

// Random values from -1 to 1 at whole positions, joined smoothly.
template <class T>
VOXMILL_SHARED T value_noise(T x, T y, T z, T seed) {
  const auto cell = [](T at) {
    return fabs(at) < T{0x1p30} ? static_cast<unsigned>(static_cast<int>(floor(at))) : 0U;
  };
  const auto join = [](T low, T high, T at) {
    const T t = at - floor(at);
    return low + (high - low) * (t * t * t * (t * (t * 6 - 15) + 10));
  };
  const auto corner = [&](unsigned dx, unsigned dy, unsigned dz) {
    unsigned bits = (cell(x) + dx) * 0x8DA6B343U + (cell(y) + dy) * 0xD8163841U +
                    (cell(z) + dz) * 0xCB1AB31FU + cell(seed) * 0x9E3779B9U;
    bits = (bits ^ bits >> 16U) * 0x7FEB352DU;
    bits = (bits ^ bits >> 15U) * 0x846CA68BU;
    return static_cast<T>(static_cast<int>(bits >> 8U)) * T{0x1p-23} - 1;
  };
  const auto line = [&](unsigned dy, unsigned dz) {
    return join(corner(0, dy, dz), corner(1, dy, dz), x);
  };
  return join(join(line(0, 0), line(1, 0), y), join(line(0, 1), line(1, 1), y), z);
}

#define VOXMILL_DEFINE_FUNCTION(name, operands, value)                                \
  template <class T>                                                                  \
  VOXMILL_SHARED T name##_of(T a, [[maybe_unused]] T b = 0, [[maybe_unused]] T c = 0, \
                             [[maybe_unused]] T d = 0) {                              \
    return value;                                                                     \
  }
VOXMILL_FUNCTIONS(VOXMILL_DEFINE_FUNCTION)  // NOLINT(misc-redundant-expression): tests for NaN
#undef VOXMILL_DEFINE_FUNCTION

}  // namespace voxmill::internal::kernels
