#pragma once

#include "kernels/summary.hpp"

namespace voxmill::internal::kernels {

enum class Operator { add, subtract, multiply, divide, at_least, at_most };

// The operand is repeated along each axis on which it is one voxel long.
struct Combine {
  ConstField source;
  ConstField operand;
  Operator kind;
  float constant = 0;  // stands in where there is no operand

  VOXMILL_SHARED float operator()(Point p) const {
    const Extent sides = operand.extent;
    const Point at{sides.z > 1 ? p.z : 0, sides.y > 1 ? p.y : 0, sides.x > 1 ? p.x : 0};
    const float a = source[p];
    const float b = operand.data != nullptr ? operand[at] : constant;
    switch (kind) {
      case Operator::add:
        return a + b;
      case Operator::subtract:
        return a - b;
      case Operator::multiply:
        return a * b;
      case Operator::divide:
        return b == 0 ? 0 : a / b;
      case Operator::at_least:
        return larger(a, b);
      default:
        return smaller(a, b);
    }
  }
};

struct CountZeros {
  using Result = VoxelCount;

  ConstField field;

  VOXMILL_SHARED float operator()(Point p) const { return field[p]; }
  static VOXMILL_SHARED void add(float value, VoxelCount& total) { total.count += value == 0 ? 1 : 0; }
};

// The root of a^2 + b^2, which overflows only if the result does.
struct Hypotenuse {
  ConstField a;
  ConstField b;

  VOXMILL_SHARED float operator()(Point p) const {
    const double first = a[p];
    const double second = b[p];
    return static_cast<float>(sqrt(first * first + second * second));
  }
};

enum class Flattening { max, min, mean, sum };

// One value from the line that starts at p. As in NumPy, a NaN on it gives NaN.
struct ProjectLine {
  static constexpr int batch = 1;

  ConstField source;
  Index stride;
  Index count;
  Flattening kind;

  VOXMILL_SHARED float operator()(Point p) const {
    const float* line = &source[p];
    if (kind == Flattening::mean || kind == Flattening::sum) {
      double sum = 0;
      for (Index i = 0; i < count; ++i) sum += line[i * stride];
      return static_cast<float>(kind == Flattening::sum ? sum : sum / static_cast<double>(count));
    }
    const float sign = kind == Flattening::max ? 1 : -1;
    float extreme = -INFINITY;
    for (Index i = 0; i < count; ++i) {
      const float value = sign * line[i * stride];
      extreme = value > extreme || std::isnan(value) ? value : extreme;
    }
    return sign * extreme;
  }
};

}  // namespace voxmill::internal::kernels
