#pragma once

#include "base/index.hpp"

namespace voxmill::internal::kernels {

// T is float, or a SIMD vector of floats that holds one complex number in each lane.
template <class T>
struct alignas(2 * sizeof(T)) ComplexOf {
  T re;
  T im;

  VOXMILL_SHARED ComplexOf operator+(const ComplexOf& other) const {
    return {re + other.re, im + other.im};
  }
  VOXMILL_SHARED ComplexOf operator-(const ComplexOf& other) const {
    return {re - other.re, im - other.im};
  }
  VOXMILL_SHARED ComplexOf operator*(float factor) const { return {re * factor, im * factor}; }
  template <class U>
  VOXMILL_SHARED ComplexOf operator*(const ComplexOf<U>& other) const {
    return {re * other.re - im * other.im, re * other.im + im * other.re};
  }
  VOXMILL_SHARED ComplexOf conjugate() const { return {re, -im}; }
  VOXMILL_SHARED ComplexOf times_minus_i() const { return {im, -re}; }
  // Swapping the parts before and after a forward transform makes it the inverse one.
  VOXMILL_SHARED ComplexOf swapped() const { return {im, re}; }
};

using Complex = ComplexOf<float>;

}  // namespace voxmill::internal::kernels
