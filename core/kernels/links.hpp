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

// A voxel that is no measurement holds minus infinity, which no scaling changes.
VOXMILL_SHARED bool is_left_out(float value) { return value < -3.402823466e38F; }

// Richardson-Lucy's observed over predicted, less 1: an FFT's rounding noise then shrinks as the
// fit improves. The sums are the I-divergence of the prediction from the data, and the squared
// residual.
struct RatioLink {
  static constexpr const char* name = "RatioLink";
  static constexpr bool sums = true;

  ConstField observed;
  float dark_level;
  float pedestal;     // what lies above the dark level where there is no light
  float saturation;   // a value from here on says only that the light was at least so bright
  float floor;        // a prediction below this is rounding noise
  float least_share;  // bounds the ratio at a voxel that the PSF gives no way to explain
  float unit;         // keeps the squared residual in range

  VOXMILL_SHARED float fetch(Point p) const { return observed[p]; }
  VOXMILL_SHARED float apply(Point, float value, float convolved, LinkSumsOf<float>& total) const {
    float counts = larger(value - dark_level, 0.0F);
    const float predicted = larger(convolved + pedestal, larger(floor, least_share * counts));
    counts = larger(counts, is_left_out(value) || value >= saturation ? predicted : 0.0F);
    const float ratio = quick_quotient(counts, predicted);
    total.value[0] += predicted * (ratio * quick_log(ratio + 1e-30F) - (ratio - 1));
    const float residual = (counts - predicted) * unit;
    total.value[1] += residual * residual;
    return ratio - 1;
  }
};

// RatioLink that is blind to a fixed, random tenth of the voxels. The second sum is the
// I-divergence of those, which tells how well the estimate predicts what it has not seen.
struct HeldOutLink {
  static constexpr const char* name = "HeldOutLink";
  static constexpr bool sums = true;
  static constexpr float share = 0.1F;

  RatioLink ratio;

  static VOXMILL_SHARED bool holds_out(Point p) {
    unsigned bits = static_cast<unsigned>(p.z) * 0xD1B54A33U +
                    static_cast<unsigned>(p.y) * 0xABC98389U +
                    static_cast<unsigned>(p.x) * 0x8CB92BA7U;
    bits = (bits ^ bits >> 15) * 0x2C1B3C6DU;
    bits = (bits ^ bits >> 13) * 0x297A2D39U;
    return bits >> 8 < static_cast<unsigned>(share * (1 << 24));
  }
  VOXMILL_SHARED float fetch(Point p) const { return ratio.fetch(p); }
  VOXMILL_SHARED float apply(Point p, float value, float convolved,
                             LinkSumsOf<float>& total) const {
    LinkSumsOf<float> own;
    const float change = ratio.apply(p, value, convolved, own);
    const float held = holds_out(p) ? 1.0F : 0.0F;
    total.value[0] += (1 - held) * own.value[0];
    total.value[1] += held * own.value[0];
    return (1 - held) * change * (1 / (1 - share));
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

// Three numbers from 0 to 3, each in ten bits of a float that is never NaN.
struct Triple {
  static constexpr float step = 3.0F / 1024;

  float bits;

  static VOXMILL_SHARED Triple of(float first, float second, float third) {
    const auto steps = [](float value) {
      return static_cast<int>(clamped(value * (1 / step) + 0.5F, 0.0F, 1023.0F));
    };
    return {__builtin_bit_cast(float, steps(first) | steps(second) << 10 | steps(third) << 20)};
  }
  // They become a mantissa, since a GPU converts integers slowly.
  VOXMILL_SHARED float operator[](int index) const {
    const auto all = __builtin_bit_cast(unsigned, bits);
    const unsigned moved = index < 2 ? all << (13 - 10 * index) : all >> 7;
    return 3 * __builtin_bit_cast(float, (moved & 0x7FE000U) | 0x3F800000U) - 3;
  }
};

// MomentumLink with a penalty on roughness, whose stiffness shortens the step.
struct SmoothingLink {
  static constexpr const char* name = "SmoothingLink";
  static constexpr bool sums = false;

  struct Inputs {
    float before;
    float ahead;
    float coverage;
    float pull;
    Triple diagonal;
  };

  Field estimate;
  // These three have the strides of `estimate`.
  Field ahead;
  const float* pull;
  const float* diagonal;
  Coverage coverage;
  PerAxis<float> stiffness;
  float momentum;

  VOXMILL_SHARED Inputs fetch(Point p) const {
    const Index at = estimate.offset(p);
    return {estimate.data[at], ahead.data[at], coverage[p], pull[at], {diagonal[at]}};
  }
  VOXMILL_SHARED float apply(Point p, Inputs in, float change, LinkSumsOf<float>&) const {
    const float resistance = larger(in.coverage, coverage.least) + stiffness.z * in.diagonal[0] +
                             stiffness.y * in.diagonal[1] + stiffness.x * in.diagonal[2];
    const float after = larger(in.ahead + quick_quotient(in.ahead * change + in.pull, resistance),
                               0.01F * in.ahead);
    const float next = ahead_of(after, in.before, momentum);
    const Index at = estimate.offset(p);
    estimate.data[at] = after;
    ahead.data[at] = next;
    return next;
  }
};

}  // namespace voxmill::internal::kernels
