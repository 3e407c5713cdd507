#pragma once

#include "kernels/atomics.hpp"
#include "kernels/field.hpp"

// What is learnt from a volume's values as a whole, and done to each of them.

namespace voxmill::internal::kernels {

struct ValueRange {
  float min = INFINITY;
  float max = -INFINITY;
  bool has_fractions = false;

  VOXMILL_SHARED void merge(const ValueRange& other) {
    min = smaller(min, other.min);
    max = larger(max, other.max);
    has_fractions = has_fractions || other.has_fractions;
  }
};

struct FindRange {
  using Result = ValueRange;
  static constexpr int batch = 8;

  ConstField field;

  VOXMILL_SHARED float operator()(Point p) const { return field[p]; }
  static VOXMILL_SHARED void add(float value, ValueRange& range) {
    range.merge({value, value, value != truncf(value)});
  }
};

struct EvenBin {
  static constexpr int batch = 8;

  ConstField field;
  double low;
  double bins_per_value;
  int last;

  VOXMILL_SHARED int operator()(Point p) const {
    return clamped(static_cast<int>((field[p] - low) * bins_per_value), 0, last);
  }
};

// Some bits of the sort key, among the values whose higher bits are `prefix`.
struct KeyDigit {
  static constexpr int batch = 8;

  ConstField field;
  Bits prefix;
  Bits shift;
  Bits digits;

  VOXMILL_SHARED int operator()(Point p) const {
    const Bits rest = (sort_key(field[p]) >> shift) - prefix * digits;
    return rest < digits ? static_cast<int>(rest) : -1;
  }
};

// Of the values up to a threshold, and of those above it.
struct TwoClasses {
  double counts[2]{};
  double sums[2]{};

  VOXMILL_SHARED void merge(const TwoClasses& other) {
    for (int i = 0; i < 2; ++i) {
      counts[i] += other.counts[i];
      sums[i] += other.sums[i];
    }
  }
};

struct SplitAt {
  using Result = TwoClasses;
  struct Classed {
    float value;
    float is_above;
  };

  ConstField field;
  float threshold;

  VOXMILL_SHARED Classed operator()(Point p) const {
    return {field[p], field[p] > threshold ? 1.0F : 0.0F};
  }
  static VOXMILL_SHARED void add(Classed one, TwoClasses& both) {
    both.merge({{1 - one.is_above, one.is_above},
                {one.value * (1 - one.is_above), one.value * one.is_above}});
  }
};

struct Above {
  static constexpr bool raises_alarm = true;

  ConstField field;
  float threshold;

  // NaN and infinity give NaN.
  VOXMILL_SHARED float operator()(Point p) const {
    return (field[p] > threshold ? 1.0F : 0.0F) + field[p] * 0;
  }
};

// The straight line that takes `from` to `to`.
struct Relevel {
  float from;
  float gain;
  float to;

  VOXMILL_SHARED float operator()(float value) const { return (value - from) * gain + to; }
};

struct Relevelled {
  static constexpr bool raises_alarm = true;

  ConstField field;
  Relevel line;
  float least = -INFINITY;
  float most = INFINITY;

  VOXMILL_SHARED float operator()(Point p) const { return clamped(line(field[p]), least, most); }
};

// The sums of a square's black voxels and of its white ones, as on a chessboard.
struct SquareSums {
  double sums[2];
  double counts[2];
};

struct SumSquares {
  ConstField field;
  Index side;
  SquareSums* squares;

  VOXMILL_SHARED Extent counts() const {
    return {field.extent.z, divide_up(field.extent.y, side), divide_up(field.extent.x, side)};
  }
  Index voxels() const { return side * side; }
  VOXMILL_SHARED void operator()(Index number) const {
    const Extent all = counts();
    const Point first{number / all.x / all.y, number / all.x % all.y * side, number % all.x * side};
    SquareSums own{};
    for (Index y = first.y; y < smaller(first.y + side, field.extent.y); ++y) {
      VOXMILL_UNROLLED
      for (int colour = 0; colour < 2; ++colour) {
        for (Index x = first.x + (y + colour) % 2; x < smaller(first.x + side, field.extent.x);
             x += 2) {
          own.sums[colour] += field[{first.z, y, x}];
          own.counts[colour] += 1;
        }
      }
    }
    squares[number] = own;
  }
};

}  // namespace voxmill::internal::kernels
