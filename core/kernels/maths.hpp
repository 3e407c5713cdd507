#pragma once

#include <cmath>

#include "base/index.hpp"

#ifdef __CUDA_ARCH__
#define VOXMILL_UNROLLED _Pragma("unroll")
#define VOXMILL_ROLLED _Pragma("unroll 1")
#elif defined(__CUDACC__)
#define VOXMILL_UNROLLED
#define VOXMILL_ROLLED
#else
#define VOXMILL_UNROLLED _Pragma("GCC unroll 16")
#define VOXMILL_ROLLED
#endif

namespace voxmill::internal::kernels {

template <class T>
VOXMILL_SHARED T smaller(T a, T b) {
  return b < a ? b : a;
}

template <class T>
VOXMILL_SHARED T larger(T a, T b) {
  return a < b ? b : a;
}

template <class T>
VOXMILL_SHARED T clamped(T value, T low, T high) {
  return smaller(larger(value, low), high);
}

// The remainder in [0, period).
VOXMILL_SHARED Index modulo(Index value, Index period) {
  const Index remainder = value % period;
  return remainder < 0 ? remainder + period : remainder;
}

// Within two units in the last place, at a fraction of the cost of IEEE division on a GPU.
VOXMILL_SHARED float quick_quotient(float numerator, float denominator) {
#ifdef __CUDA_ARCH__
  return __fdividef(numerator, denominator);
#else
  return numerator / denominator;
#endif
}

// Likewise, for a positive normal number.
VOXMILL_SHARED float quick_inverse_root(float value) {
#ifdef __CUDA_ARCH__
  return rsqrtf(value);
#else
  return 1 / sqrtf(value);
#endif
}

VOXMILL_SHARED bool is_finite(float value) { return fabsf(value) <= 3.402823466e38F; }

struct Vector3 {
  float x;
  float y;
  float z;
};

template <class Vector>
VOXMILL_SHARED bool is_finite(const Vector& v)
  requires requires { v.z; }
{
  return v.x * 0 + v.y * 0 + v.z * 0 == 0;
}

// An element of a four-channel texture.
struct alignas(16) Texel4 {
  float x;
  float y;
  float z;
  float w;
};

}  // namespace voxmill::internal::kernels
