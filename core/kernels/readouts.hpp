#pragma once

#include "kernels/field.hpp"

// What a viewer derives from the fields that it shows.

namespace voxmill::internal::kernels {

struct Difference {
  ConstField after;
  ConstField before;

  VOXMILL_SHARED float operator()(Point p) const { return after[p] - before[p]; }
};

struct Magnitude {
  ConstField x;
  ConstField y;
  ConstField z;

  VOXMILL_SHARED float operator()(Point p) const { return hypotf(hypotf(x[p], y[p]), z[p]); }
};

// Of the finite values.
struct Moments {
  Index count = 0;
  double sum = 0;
  double squares = 0;
  double min = HUGE_VAL;
  double max = -HUGE_VAL;

  VOXMILL_SHARED void merge(const Moments& other) {
    count += other.count;
    sum += other.sum;
    squares += other.squares;
    min = smaller(min, other.min);
    max = larger(max, other.max);
  }
};

// The moments of field - other - shift, where `other` may be empty.
struct Deviations {
  using Result = Moments;

  ConstField field;
  ConstField other;
  double shift;

  VOXMILL_SHARED double operator()(Point p) const {
    return static_cast<double>(field[p]) - (other.data != nullptr ? other[p] : 0.0F) - shift;
  }
  static VOXMILL_SHARED void add(double value, Moments& moments) {
    if (fabs(value) < 1e300) moments.merge({1, value, value * value, value, value});
  }
};

}  // namespace voxmill::internal::kernels
