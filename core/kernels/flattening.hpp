#pragma once

#include <type_traits>

#include "kernels/field.hpp"

namespace voxmill::internal::kernels {

enum class Flattening { max, min, mean, sum };

// What a line of voxels comes to. As in NumPy, a NaN on it gives NaN.
template <bool Adds>
struct LineTotal {
  using Number = std::conditional_t<Adds, double, float>;

  // For an extreme, the highest of the values times the sign.
  Number total = Adds ? 0 : -INFINITY;

  static VOXMILL_SHARED float sign(Flattening kind) { return kind == Flattening::min ? -1 : 1; }

  VOXMILL_SHARED void add(Number value) {
    if constexpr (Adds) {
      total += value;
    } else {
      total = value > total || std::isnan(value) ? value : total;
    }
  }
  VOXMILL_SHARED float result(Flattening kind, Index count) const {
    return sign(kind) * static_cast<float>(
                            kind == Flattening::mean ? total / static_cast<Number>(count) : total);
  }
};

constexpr bool adds(Flattening kind) { return kind == Flattening::mean || kind == Flattening::sum; }

}  // namespace voxmill::internal::kernels
