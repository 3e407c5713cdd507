#pragma once

#include "kernels/complex.hpp"
#include "kernels/links.hpp"

// The passes of deconvolution that are not links between two convolutions.

namespace voxmill::internal::kernels {

// The image less its background, continued past its edges by the nearest voxel.
struct Signal {
  ConstField observed;
  Point corner;  // where the image lies in the target
  float background;
  float least;
  float offset;

  VOXMILL_SHARED float operator()(Point p) const {
    const Extent extent = observed.extent;
    const Point from{clamped<Index>(p.z - corner.z, 0, extent.z - 1),
                     clamped<Index>(p.y - corner.y, 0, extent.y - 1),
                     clamped<Index>(p.x - corner.x, 0, extent.x - 1)};
    return larger(observed[from] - background, least) + offset;
  }
};

struct Rescale {
  ConstField field;
  float gain;
  float offset;

  VOXMILL_SHARED float operator()(Point p) const { return gain * field[p] + offset; }
};

struct Tally {
  double sum = 0;
  Index negative = 0;
  float max = 0;

  VOXMILL_SHARED void merge(const Tally& other) {
    sum += other.sum;
    negative += other.negative;
    max = larger(max, other.max);
  }
  VOXMILL_SHARED void add(float value) {
    sum += larger(value, 0.0F);
    negative += value < 0 ? 1 : 0;
    max = larger(max, value);
  }
};

struct TallySignal {
  using Result = Tally;

  ConstField observed;
  float background;

  VOXMILL_SHARED float operator()(Point p) const { return observed[p] - background; }
  static VOXMILL_SHARED void add(float value, Tally& tally) { tally.add(value); }
};

// The light that an estimate sends into the image.
struct TallySeen {
  using Result = Tally;

  ConstField estimate;
  Coverage coverage;
  Point corner{};

  VOXMILL_SHARED float operator()(Point p) const {
    p = {p.z + corner.z, p.y + corner.y, p.x + corner.x};
    return estimate[p] * coverage[p];
  }
  static VOXMILL_SHARED void add(float value, Tally& tally) { tally.add(value); }
};

// A tile counts the fit of its core only, so it takes RatioLink as two passes.
struct Ratio {
  RatioLink link;
  ConstField predicted;

  VOXMILL_SHARED float operator()(Point p) const {
    LinkSumsOf<float> unused;
    return link.apply(p, link.fetch(p), predicted[p], unused);
  }
};

struct Fit {
  LinkSumsOf<double> sums;

  VOXMILL_SHARED void merge(const Fit& other) {
    sums.value[0] += other.sums.value[0];
    sums.value[1] += other.sums.value[1];
  }
};

struct TallyFit {
  using Result = Fit;

  RatioLink link;
  ConstField predicted;

  VOXMILL_SHARED LinkSumsOf<float> operator()(Point p) const {
    LinkSumsOf<float> own;
    link.apply(p, link.fetch(p), predicted[p], own);
    return own;
  }
  static VOXMILL_SHARED void add(LinkSumsOf<float> own, Fit& fit) {
    fit.merge({{{own.value[0], own.value[1]}}});
  }
};

// The point that MomentumLink moves on to, from the last two estimates.
struct Ahead {
  ConstField latest;
  ConstField before;
  float momentum;

  VOXMILL_SHARED float operator()(Point p) const {
    const float after = latest[p];
    const float push = momentum * (after - before[p]);
    return larger(after, after + push) *
           quick_quotient(after, larger(after, after - push) + 1e-37F);
  }
};

// The means of `count` patches, spread evenly from one end of each axis to the other.
struct PatchMeans {
  static constexpr int batch = 1;

  ConstField field;
  Extent patch;
  Extent count;

  VOXMILL_SHARED float operator()(Point p) const {
    Point corner;
    for (int axis = 0; axis < 3; ++axis) {
      corner[axis] =
          p[axis] * (field.extent[axis] - patch[axis]) / larger<Index>(count[axis] - 1, 1);
    }
    double sum = 0;
    for (Index row = 0; row < patch.rows(); ++row) {
      const float* values = field.row(corner.z + row / patch.y, corner.y + row % patch.y);
      for (Index x = 0; x < patch.x; ++x) sum += values[corner.x + x];
    }
    return static_cast<float>(sum / static_cast<double>(patch.count()));
  }
};

// The total-variation factor of Dey et al. 2006: u / (1 - weight div(grad u / |grad u|)).
struct TotalVariationFactor {
  static constexpr int batch = 1;

  ConstField field;
  PerAxis<float> inverse_spacing;
  float weight;
  // Slopes below this share of the intensity are smoothed linearly, or flat parts would oscillate.
  float softness;
  float unit;    // brings the intensity near 1, so that squares stay in range
  Point seam{};  // in a tile that wraps round, where the volume begins again

  VOXMILL_SHARED PerAxis<float> normal(Point p) const {
    const float* at = &field[p];
    const auto slope = [&](bool inside, Index stride, float scale) {
      return (at[inside ? stride : 0] - *at) * unit * scale;
    };
    const float z =
        slope(p.z + 1 < field.extent.z && p.z + 1 != seam.z, field.plane_stride, inverse_spacing.z);
    const float y =
        slope(p.y + 1 < field.extent.y && p.y + 1 != seam.y, field.row_stride, inverse_spacing.y);
    const float x = slope(p.x + 1 < field.extent.x && p.x + 1 != seam.x, 1, inverse_spacing.x);
    const float soft = *at * unit * softness;
    const float scale = quick_quotient(1, sqrtf(z * z + y * y + x * x + soft * soft + 1e-20F));
    return {z * scale * inverse_spacing.z, y * scale * inverse_spacing.y,
            x * scale * inverse_spacing.x};
  }

  VOXMILL_SHARED float operator()(Point p) const {
    const PerAxis<float> here = normal(p);
    float curvature = here.z + here.y + here.x;
    if (p.z > 0) curvature -= normal({p.z - 1, p.y, p.x}).z;
    if (p.y > 0) curvature -= normal({p.z, p.y - 1, p.x}).y;
    if (p.x > 0) curvature -= normal({p.z, p.y, p.x - 1}).x;
    return quick_quotient(field[p], 1 - weight * curvature);
  }
};

// The transfer function's power at the x-th of a low-discrepancy sequence of frequencies.
struct PowerSample {
  FieldOf<const Complex> transfer;
  Extent grid;

  VOXMILL_SHARED float operator()(Point p) const {
    const auto pick = [&](unsigned stride, Index length) {
      const unsigned turn = 0x80000000U + stride * static_cast<unsigned>(p.x);
      return Index{turn} * length >> 32;
    };
    const Index x = pick(0x8CB92BA7U, grid.x);
    const Complex h =
        transfer[{pick(0xD1B54A33U, grid.z), pick(0xABC98389U, grid.y), smaller(x, grid.x - x)}];
    return h.re * h.re + h.im * h.im;
  }
};

// Wiener's filter times a Butterworth low pass, to be applied in the adjoint direction. Its gain at
// zero frequency is 1.
struct WienerGain {
  FieldOf<const Complex> transfer;
  Extent grid;
  float alpha;
  // The period, in voxels, at which the low pass has fallen to a tenth in power. Zero for none.
  PerAxis<float> resolution;

  VOXMILL_SHARED Complex operator()(Point p) const {
    float squared = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const float frequency = static_cast<float>(smaller(p[axis], grid[axis] - p[axis])) /
                              static_cast<float>(grid[axis]) * resolution[axis];
      squared += frequency * frequency;
    }
    const float fourth = smaller(squared * squared, 1e6F);
    const float tenth = fourth * fourth * squared;
    const Complex h = transfer[p];
    const float gain =
        (1 + alpha) / (h.re * h.re + h.im * h.im + alpha) / sqrtf(1 + 9 * tenth * tenth);
    return {h.re * gain, h.im * gain};
  }
};

}  // namespace voxmill::internal::kernels
