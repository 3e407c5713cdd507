#pragma once

#include "kernels/complex.hpp"
#include "kernels/flaws.hpp"
#include "kernels/links.hpp"
#include "kernels/stencil.hpp"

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
  static constexpr bool raises_alarm = true;

  ConstField field;
  float gain;
  float offset;

  VOXMILL_SHARED float operator()(Point p) const { return gain * field[p] + offset; }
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

// A link as a pass of its own, where it cannot be fused with the transforms.
template <class AnyLink>
struct Linked {
  static constexpr bool raises_alarm = true;

  AnyLink link;
  ConstField convolved;

  VOXMILL_SHARED float operator()(Point p) const {
    LinkSumsOf<float> unused;
    return link.apply(p, link.fetch(p), convolved[p], unused);
  }
};

struct Fit {
  LinkSumsOf<double> sums;

  VOXMILL_SHARED void merge(const Fit& other) {
    sums.value[0] += other.sums.value[0];
    sums.value[1] += other.sums.value[1];
  }
};

// The sums of such a link.
template <class AnyLink>
struct TallyFit {
  using Result = Fit;

  AnyLink link;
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

// One stratum's part of a field, added to `sum` if there is one. Each stratum has all of the plane
// at its own depth, and none of those at the next one's.
struct StratumShare {
  ConstField field;
  ConstField sum;
  float stratum;
  // The place among the strata of the first plane, how it grows, and that of the last stratum.
  float first;
  float per_plane;
  float last;

  VOXMILL_SHARED float operator()(Point p) const {
    const float place = clamped(first + per_plane * static_cast<float>(p.z), 0.0F, last);
    return larger(1 - fabsf(place - stratum), 0.0F) * field[p] + (sum.data != nullptr ? sum[p] : 0);
  }
};

struct Larger {
  ConstField first;
  ConstField second;

  VOXMILL_SHARED float operator()(Point p) const { return larger(first[p], second[p]); }
};

// The point that MomentumLink moves on to, from the last two estimates.
struct Ahead {
  ConstField latest;
  ConstField before;
  float momentum;

  VOXMILL_SHARED float operator()(Point p) const {
    return ahead_of(latest[p], before[p], momentum);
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
  static constexpr int outputs = 1;
  static constexpr int batch = 2;
  static constexpr int blocks = 2;

  ConstField field;
  PerAxis<float> inverse_spacing;
  float weight;
  // Slopes below this share of the intensity are smoothed linearly, or flat parts would oscillate.
  float softness;
  float unit;           // brings the intensity near 1, so that squares stay in range
  PerAxis<int> seam{};  // in a tile that wraps round, where the volume begins again

  template <class At>
  VOXMILL_SHARED PerAxis<float> normal(const At& site) const {
    // At an edge, the reflection has no slope.
    const auto slope = [&](int axis) {
      const float rise = site.moved(axis, 1)[field] - site[field];
      return (site.index(axis) + 1 == seam[axis] ? 0 : rise) * unit * inverse_spacing[axis];
    };
    const float z = slope(0);
    const float y = slope(1);
    const float x = slope(2);
    const float soft = site[field] * unit * softness;
    const float scale = quick_inverse_root(z * z + y * y + x * x + soft * soft + 1e-20F);
    return {z * scale * inverse_spacing.z, y * scale * inverse_spacing.y,
            x * scale * inverse_spacing.x};
  }

  template <class At>
  VOXMILL_SHARED Values<float, 1> operator()(const At& site) const {
    const PerAxis<float> here = normal(site);
    const float curvature = here.z + here.y + here.x - normal(site.moved(0, -1)).z -
                            normal(site.moved(1, -1)).y - normal(site.moved(2, -1)).x;
    return {{quick_quotient(site[field], 1 - weight * curvature)}};
  }
};

// The transfer function's power at the x-th of a low-discrepancy sequence of frequencies.
struct PowerSample {
  FieldOf<const Complex> transfer;
  Extent grid;
  bool in_planes;  // so that the transform along z is still to be done

  VOXMILL_SHARED float operator()(Point p) const {
    const auto pick = [&](unsigned stride, Index length) {
      const unsigned turn = 0x80000000U + stride * static_cast<unsigned>(p.x);
      return Index{turn} * length >> 32;
    };
    const Index x = pick(0x8CB92BA7U, grid.x);
    const Point k{pick(0xD1B54A33U, grid.z), pick(0xABC98389U, grid.y), smaller(x, grid.x - x)};
    Complex h = in_planes ? Complex{} : transfer[k];
    for (Index z = 0; in_planes && z < transfer.extent.z; ++z) {
      const float angle =
          -6.2831853F * static_cast<float>(z * k.z % grid.z) / static_cast<float>(grid.z);
      h = h + transfer[{z, k.y, k.x}] * Complex{cosf(angle), sinf(angle)};
    }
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
