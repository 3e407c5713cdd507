#pragma once

#include <cstring>
#include <utility>

#include "backend/cpu/simd.hpp"
#include "kernels/butterflies.hpp"

namespace voxmill::internal::backend::cpu {

// Moves between the lanes of SIMD vectors. Vectors pass by reference, since the way they pass by
// value depends on the instruction set.
template <int Width, class = std::make_integer_sequence<int, Width>>
struct Shuffles;

template <int Width, int... Lane>
struct Shuffles<Width, std::integer_sequence<int, Lane...>> {
  using Vector = typename Simd<Width>::Vector;

  // a0 b0 a1 b1 ... into `low`, and the rest into `high`.
  static void interleave(const Vector& a, const Vector& b, Vector& low, Vector& high) {
    low = __builtin_shufflevector(a, b, (Lane / 2 + Lane % 2 * Width)...);
    high = __builtin_shufflevector(a, b, (Width / 2 + Lane / 2 + Lane % 2 * Width)...);
  }

  static void transpose(Vector (&rows)[Width]) {
    unrolled<__builtin_ctz(Width)>([&](auto) {
      Vector mixed[Width];
      unrolled<Width / 2>([&](auto i) {
        interleave(rows[i], rows[i + Width / 2], mixed[2 * i], mixed[2 * i + 1]);
      });
      unrolled<Width>([&](auto i) { rows[i] = mixed[i]; });
    });
  }

  static ComplexOf<Vector> load(const Complex* numbers) {
    Vector low;
    Vector high;
    std::memcpy(&low, numbers, sizeof low);
    std::memcpy(&high, numbers + Width / 2, sizeof high);
    return {__builtin_shufflevector(low, high, (2 * Lane)...),
            __builtin_shufflevector(low, high, (2 * Lane + 1)...)};
  }

  static void store(const ComplexOf<Vector>& lanes, Complex* numbers) {
    Vector halves[2];
    interleave(lanes.re, lanes.im, halves[0], halves[1]);
    std::memcpy(numbers, halves, sizeof halves);
  }
};

}  // namespace voxmill::internal::backend::cpu
