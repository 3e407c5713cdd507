#pragma once

#include "kernels/field.hpp"

// A link turns the result of one convolution into the input of the next, voxel by voxel, so that
// a back end can run it between its two transforms with no pass of its own. `fetch` does all the
// reading, which lets a back end start many loads before the first store. Neither step may read
// what the link writes at another voxel.

namespace voxmill::internal::kernels {

// What a link adds up over the voxels, if its `sums` is true.
template <class T>
struct LinkSumsOf {
  static constexpr int count = 2;
  T value[count]{};
};

// Of a positive normal number, with no call that would keep a CPU loop from being vectorised.
VOXMILL_SHARED float quick_log(float value) {
#ifdef __CUDA_ARCH__
  return __logf(value);
#else
  constexpr int bits_of_root_half = 0x3F3504F3;
  const int bits = __builtin_bit_cast(int, value);
  const int exponent = (bits - bits_of_root_half) >> 23;
  const auto mantissa = __builtin_bit_cast(float, bits - exponent * (1 << 23));
  const float s = (mantissa - 1) / (mantissa + 1);
  const float q = s * s;
  return 0.69314718F * static_cast<float>(exponent) +
         s * (2 + q * (2.0F / 3 + q * (2.0F / 5 + q * (2.0F / 7))));
#endif
}

// Richardson-Lucy's observed over predicted, less 1: an FFT's rounding noise then shrinks as the
// fit improves. The sums are the I-divergence of the prediction from the data, and the squared
// residual.
struct RatioLink {
  static constexpr const char* name = "RatioLink";
  static constexpr bool sums = true;

  ConstField observed;
  float background;
  float floor;        // a prediction below this is rounding noise
  float least_share;  // bounds the ratio at a voxel that the PSF gives no way to explain
  float unit;         // keeps the squared residual in range

  VOXMILL_SHARED float fetch(Point p) const { return observed[p]; }
  VOXMILL_SHARED float apply(Point, float value, float convolved, LinkSumsOf<float>& total) const {
    const float counts = larger(value - background, 0.0F);
    const float predicted = larger(convolved, larger(floor, least_share * counts));
    const float ratio = quick_quotient(counts, predicted);
    total.value[0] += predicted * (ratio * quick_log(ratio + 1e-30F) - (ratio - 1));
    const float residual = (counts - predicted) * unit;
    total.value[1] += residual * residual;
    return ratio - 1;
  }
};

// Richardson-Lucy's multiplication of the estimate by the back-projected ratio.
struct UpdateLink {
  static constexpr const char* name = "UpdateLink";
  static constexpr bool sums = false;

  Field estimate;
  float least_factor;

  VOXMILL_SHARED float fetch(Point p) const { return estimate[p]; }
  VOXMILL_SHARED float apply(Point p, float before, float change, LinkSumsOf<float>&) const {
    const float after = before * larger(1 + change, least_factor);
    estimate[p] = after;
    return after;
  }
};

// The share of each voxel's light that lands in the image. It changes only near an edge, so one
// plane stands for all the inner planes and one row for all the inner rows, and they stay in cache.
struct Coverage {
  ConstField table;
  int inner_z;
  int inner_y;
  int skipped_z;
  int skipped_y;
  float least;  // a voxel that is seen less than this takes a shorter step

  VOXMILL_SHARED float operator[](Point p) const {
    const auto z = static_cast<int>(p.z);
    const auto y = static_cast<int>(p.y);
    return table[{smaller(z, larger(inner_z, z - skipped_z)),
                  smaller(y, larger(inner_y, y - skipped_y)), p.x}];
  }

  VOXMILL_SHARED float factor(float change, float coverage) const {
    return larger(1 + quick_quotient(change, larger(coverage, least)), 0.0F);
  }
};

// UpdateLink where light is lost over the edges.
struct EdgeUpdateLink {
  static constexpr const char* name = "EdgeUpdateLink";
  static constexpr bool sums = false;

  struct Inputs {
    float before;
    float coverage;
  };

  Field estimate;
  Coverage coverage;

  VOXMILL_SHARED Inputs fetch(Point p) const { return {estimate[p], coverage[p]}; }
  VOXMILL_SHARED float apply(Point p, Inputs in, float change, LinkSumsOf<float>&) const {
    const float after = in.before * coverage.factor(change, in.coverage);
    estimate[p] = after;
    return after;
  }
};

// The point along the latest step from which the next sets out. A falling voxel is divided, since
// one that reached zero could never leave it.
VOXMILL_SHARED float ahead_of(float latest, float before, float momentum) {
  const float push = momentum * (latest - before);
  return larger(latest, latest + push) *
         quick_quotient(latest, larger(latest, latest - push) + 1e-37F);
}

// EdgeUpdateLink from a point ahead of the estimate, which then moves on along the latest step.
struct MomentumLink {
  static constexpr const char* name = "MomentumLink";
  static constexpr bool sums = false;

  struct Inputs {
    float before;
    float ahead;
    float coverage;
  };

  Field estimate;
  Field ahead;  // with the strides of `estimate`
  Coverage coverage;
  float momentum;

  VOXMILL_SHARED Inputs fetch(Point p) const {
    const Index at = estimate.offset(p);
    return {estimate.data[at], ahead.data[at], coverage[p]};
  }
  VOXMILL_SHARED float apply(Point p, Inputs in, float change, LinkSumsOf<float>&) const {
    const float after = in.ahead * coverage.factor(change, in.coverage);
    const float next = ahead_of(after, in.before, momentum);
    const Index at = estimate.offset(p);
    estimate.data[at] = after;
    ahead.data[at] = next;
    return next;
  }
};

// MomentumLink with one store less, where nothing else needs the point ahead. It works that out
// from the last two estimates, and the next takes the place of the older.
struct TrailingLink {
  static constexpr const char* name = "TrailingLink";
  static constexpr bool sums = false;

  struct Inputs {
    float latest;
    float older;
    float coverage;
  };

  Field latest;
  Field older;  // with the strides of `latest`
  Coverage coverage;
  float last_momentum;
  float momentum;

  VOXMILL_SHARED Inputs fetch(Point p) const {
    const Index at = latest.offset(p);
    return {latest.data[at], older.data[at], coverage[p]};
  }
  VOXMILL_SHARED float apply(Point p, Inputs in, float change, LinkSumsOf<float>&) const {
    const float after =
        ahead_of(in.latest, in.older, last_momentum) * coverage.factor(change, in.coverage);
    older.data[latest.offset(p)] = after;
    return ahead_of(after, in.latest, momentum);
  }
};

}  // namespace voxmill::internal::kernels
