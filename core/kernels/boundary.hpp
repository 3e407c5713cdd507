#pragma once

#include "kernels/maths.hpp"

namespace voxmill::internal::kernels {

// What lies beyond the edge of `a b c d`, as in scipy.ndimage.
enum class Boundary {
  zero,     // 0 0 0 | a b c d | 0 0 0
  nearest,  // a a a | a b c d | d d d
  reflect,  // c b a | a b c d | d c b
  mirror,   // d c b | a b c d | c b a
  wrap,     // b c d | a b c d | a b c
};

inline constexpr Index outside = -1;

// The index in [0, length) whose value stands at any `position`, or `outside` for a zero.
VOXMILL_SHARED Index source_index(Index position, Index length, Boundary boundary) {
  if (position >= 0 && position < length) return position;
  if (boundary == Boundary::zero) return outside;
  if (boundary == Boundary::nearest || length == 1) return position < 0 ? 0 : length - 1;
  if (boundary == Boundary::wrap) return modulo(position, length);
  const Index repeated_edge = boundary == Boundary::reflect ? 1 : 0;
  const Index period = 2 * (length - 1 + repeated_edge);
  const Index phase = modulo(position, period);
  return phase < length ? phase : period - repeated_edge - phase;
}

// How an axis is laid on a periodic grid: the data from index 0, then `margin` voxels of what
// follows it, then zeros, and in the last `margin` places what precedes it.
struct PaddedAxis {
  Index length;
  Index grid;
  Index margin;
  Boundary boundary;

  VOXMILL_SHARED Index source(Index position) const {
    if (position < length + margin) return source_index(position, length, boundary);
    return position >= grid - margin ? source_index(position - grid, length, boundary) : outside;
  }
};

}  // namespace voxmill::internal::kernels
