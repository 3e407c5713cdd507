#pragma once

#include "kernels/field.hpp"

namespace voxmill::internal::kernels {

// All but `not_finite` are over the finite voxels.
struct Summary {
  double positive_sum = 0;
  double negative_sum = 0;
  double squares = 0;
  Index negative = 0;
  Index not_finite = 0;
  float min = INFINITY;
  float max = -INFINITY;

  double sum() const { return positive_sum + negative_sum; }
  // The mean of so many voxels, plus that many standard deviations.
  double at_sigmas(double sigmas, Index voxels) const {
    const auto count = static_cast<double>(larger<Index>(voxels - not_finite, 1));
    const double mean = sum() / count;
    return mean + sigmas * sqrt(larger(squares / count - mean * mean, 0.0));
  }

  VOXMILL_SHARED void merge(const Summary& other) {
    positive_sum += other.positive_sum;
    negative_sum += other.negative_sum;
    squares += other.squares;
    negative += other.negative;
    not_finite += other.not_finite;
    min = smaller(min, other.min);
    max = larger(max, other.max);
  }
};

struct VoxelCount {
  Index count = 0;

  VOXMILL_SHARED void merge(const VoxelCount& other) { count += other.count; }
};

// Far lighter than a Summary, whose sums are in float64.
struct CountNotFinite {
  using Result = VoxelCount;
  static constexpr int batch = 8;

  ConstField field;

  VOXMILL_SHARED float operator()(Point p) const { return field[p]; }
  static VOXMILL_SHARED void add(float value, VoxelCount& total) {
    total.count += is_finite(value) ? 0 : 1;
  }
};

struct Summarise {
  using Result = Summary;

  ConstField field;

  VOXMILL_SHARED float operator()(Point p) const { return field[p]; }
  static VOXMILL_SHARED void add(float value, Summary& summary) {
    if (!is_finite(value)) {
      ++summary.not_finite;
      return;
    }
    summary.min = smaller(summary.min, value);
    summary.max = larger(summary.max, value);
    summary.squares += double{value} * value;
    if (value < 0) {
      summary.negative_sum += value;
      ++summary.negative;
    } else {
      summary.positive_sum += value;
    }
  }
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
