#pragma once

#include "kernels/summary.hpp"

namespace voxmill::internal::kernels {

enum class Operator { add, subtract, multiply, divide, at_least, at_most };

// The operand is repeated along each axis on which it is one voxel long.
struct Combine {
  static constexpr int batch = 8;
  static constexpr bool raises_alarm = true;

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
  static VOXMILL_SHARED void add(float value, VoxelCount& total) {
    total.count += value == 0 ? 1 : 0;
  }
};

}  // namespace voxmill::internal::kernels
