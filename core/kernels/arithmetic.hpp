#pragma once

#include "kernels/summary.hpp"

namespace voxmill::internal::kernels {

enum class Operator { add, subtract, multiply, divide, at_least, at_most };

// An operand that is a field is repeated along each axis on which it is one voxel long.
template <Operator Kind, class Operand>
struct Combine {
  static constexpr bool in_quads = true;
  static constexpr bool raises_alarm = true;

  ConstField source;
  Operand operand;

  VOXMILL_SHARED float operator()(Point p) const {
    const float a = source.aligned_row(p.z, p.y)[p.x];
    const float b = at(operand, p);
    if constexpr (Kind == Operator::add) return a + b;
    if constexpr (Kind == Operator::subtract) return a - b;
    if constexpr (Kind == Operator::multiply) return a * b;
    if constexpr (Kind == Operator::divide) return b == 0 ? 0 : a / b;
    return Kind == Operator::at_least ? larger(a, b) : smaller(a, b);
  }

 private:
  static VOXMILL_SHARED float at(float constant, Point) { return constant; }
  static VOXMILL_SHARED float at(const ConstField& field, Point p) {
    const auto step = [&](int axis) { return smaller<Index>(field.extent[axis] - 1, 1); };
    return field[{p.z * step(0), p.y * step(1), p.x * step(2)}];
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
