#pragma once

#include "kernels/links.hpp"

// Voxels that are not measurements: padding, hot voxels, and those at the camera's limit.

namespace voxmill::internal::kernels {

struct Tally {
  struct Level {
    float value = 0;
    Index count = 0;
  };

  double sum = 0;
  Index negative = 0;
  Index zeros = 0;
  Index left_out = 0;
  // The two largest values.
  Level top;
  Level second;

  VOXMILL_SHARED void note(Level level) {
    if (level.value < second.value || level.value <= 0) return;
    if (level.value > top.value) {
      second = top;
      top = level;
    } else if (level.value == top.value) {
      top.count += level.count;
    } else {
      second = {level.value, level.count + (level.value == second.value ? second.count : 0)};
    }
  }
  VOXMILL_SHARED void merge(const Tally& other) {
    sum += other.sum;
    negative += other.negative;
    zeros += other.zeros;
    left_out += other.left_out;
    note(other.top);
    note(other.second);
  }
  VOXMILL_SHARED void add(float value) {
    sum += larger(value, 0.0F);
    left_out += is_left_out(value) ? 1 : 0;
    negative += value < 0 && !is_left_out(value) ? 1 : 0;
    zeros += value == 0 ? 1 : 0;
    note({value, 1});
  }
};

struct TallyAbove {
  using Result = Tally;

  ConstField observed;
  float level;

  VOXMILL_SHARED float operator()(Point p) const { return observed[p] - level; }
  static VOXMILL_SHARED void add(float value, Tally& tally) { tally.add(value); }
};

// The same for an input that has not been checked yet.
struct TallyInput : TallyAbove {
  static constexpr bool raises_alarm = true;
};

// Padding is told from a dark voxel by lying in a long run of zeros.
struct Padding {
  static constexpr Index shortest_run = 16;
  static constexpr Index longest_run = 32;

  ConstField image;

  VOXMILL_SHARED bool holds(Point p) const {
    if (image[p] != 0) return false;
    const Index strides[]{image.plane_stride, image.row_stride, 1};
    const float* here = &image[p];
    VOXMILL_UNROLLED
    for (int axis = 2; axis >= 0; --axis) {
      const Index needed = clamped(image.extent[axis], Index{shortest_run}, Index{longest_run});
      Index run = 1;
      for (Index i = 1; run < needed && i <= p[axis] && here[-i * strides[axis]] == 0; ++i) ++run;
      for (Index i = 1;
           run < needed && p[axis] + i < image.extent[axis] && here[i * strides[axis]] == 0; ++i)
        ++run;
      if (run == needed) return true;
    }
    return false;
  }
};

// How noisy an image is, and how it meets its runs of zeros.
struct Grain {
  double voxels = 0;
  double padding = 0;
  double slopes = 0;
  double turns = 0;  // of those, where a row stops rising or falling
  double borders = 0;
  // The sums of the voxels at a border, one further in, and four further in.
  double outermost = 0;
  double next = 0;
  double inner = 0;
  double inner_zeros = 0;

  VOXMILL_SHARED void merge(const Grain& other) {
    voxels += other.voxels;
    padding += other.padding;
    slopes += other.slopes;
    turns += other.turns;
    borders += other.borders;
    outermost += other.outermost;
    next += other.next;
    inner += other.inner;
    inner_zeros += other.inner_zeros;
  }
};

// It looks at one row in `stride`, and at others in each plane.
struct TallyGrain {
  using Result = Grain;
  static constexpr int batch = 1;

  Padding padding;
  Index stride;
  float top;

  VOXMILL_SHARED Grain operator()(Point p) const {
    const ConstField& image = padding.image;
    p.y = smaller(p.y * stride + p.z % stride, image.extent.y - 1);
    const auto moved = [&](int axis, Index by) {
      Point to = p;
      to[axis] = clamped<Index>(p[axis] + by, 0, image.extent[axis] - 1);
      return to;
    };
    const float here = image[p];
    Grain own{1, padding.holds(p) ? 1.0 : 0.0};
    if (here == 0 || here == top) return own;
    const float left = image[moved(2, -1)];
    const float right = image[moved(2, 1)];
    own.slopes = 1;
    own.turns = here > larger(left, right) || here < smaller(left, right) ? 1 : 0;
    VOXMILL_UNROLLED
    for (int face = 0; face < 6; ++face) {
      const int axis = face / 2;
      const Index side = face % 2 * 2 - 1;
      if (!padding.holds(moved(axis, side))) continue;
      const float inner = image[moved(axis, -4 * side)];
      own.merge({0, 0, 0, 0, 1, fabsf(here), fabsf(image[moved(axis, -side)]), fabsf(inner),
                 inner == 0 ? 1.0 : 0.0});
    }
    return own;
  }
  static VOXMILL_SHARED void add(const Grain& own, Grain& all) { all.merge(own); }
};

// A voxel is hot if it stands out from its plane by more than noise could, and more sharply than
// the PSF allows.
struct HotVoxels {
  ConstField image;
  float gain;  // 0 for none
  float dark_level;
  float sharpest;  // the most that a point's peak can exceed its second brightest neighbour

  VOXMILL_SHARED float near(Point p, Index y, Index x) const {
    const auto mirrored = [](Index at, Index length) {
      return clamped<Index>(at < 0 ? -at : smaller(at, 2 * length - 2 - at), 0, length - 1);
    };
    return image[{p.z, mirrored(p.y + y, image.extent.y), mirrored(p.x + x, image.extent.x)}];
  }

  // Medians are never needed themselves: it is enough to count which side of them a bound lies on.
  VOXMILL_SHARED bool holds(Point p) const {
    const float here = image[p];
    if (!(gain > 0) ||
        here - 3 * gain <= larger(smaller(near(p, 0, -1), near(p, 0, 1)), dark_level))
      return false;
    float brightest = dark_level;
    float second = dark_level;
    float dimmest = here;
    int far_below = 0;
    VOXMILL_UNROLLED
    for (int i = 0; i < 9; ++i) {
      if (i == 4) continue;
      const float value = near(p, i / 3 - 1, i % 3 - 1);
      second = larger(second, smaller(brightest, value));
      brightest = larger(brightest, value);
      dimmest = smaller(dimmest, value);
      const float excess = (here - value) / gain - 3;
      far_below += excess > 0 && excess * excess > 36 * (value - dark_level) / gain ? 1 : 0;
    }
    if (far_below < 5 || here <= second) return false;
    // At an edge, the mirror makes a slope look like a peak.
    const bool is_at_edge = smaller(smaller(p.y, image.extent.y - 1 - p.y),
                                    smaller(p.x, image.extent.x - 1 - p.x)) == 0;
    if (is_at_edge && here - brightest < brightest - dimmest) return false;
    const float bound = second - (here - second) / (sharpest - 1);
    int above = 0;
    float around = dark_level - here;
    for (int i = 0; i < 25; ++i) {
      const float value = near(p, i / 5 - 2, i % 5 - 2);
      above += value > bound ? 1 : 0;
      around += value - dark_level;
    }
    // Where photons are rare, a median of few is often none, so the mean must agree.
    const float photons = larger(around / (24 * gain), 0.0F);
    return above >= 13 && (here - dark_level) / gain > photons + 6 * sqrtf(photons + 0.25F) + 3;
  }
};

// The image with its flawed voxels left out.
struct Marked {
  static constexpr int batch = 1;

  HotVoxels hot;
  bool is_padded;

  VOXMILL_SHARED float operator()(Point p) const {
    return (is_padded && Padding{hot.image}.holds(p)) || hot.holds(p) ? -INFINITY : hot.image[p];
  }
};

// For each pixel, the share of its planes in which it is hot.
struct HotShare {
  static constexpr int batch = 1;

  ConstField image;
  ConstField marked;

  VOXMILL_SHARED float operator()(Point p) const {
    float count = 0;
    for (p.z = 0; p.z < image.extent.z; ++p.z)
      count += is_left_out(marked[p]) && image[p] != 0 ? 1 : 0;
    return count / static_cast<float>(image.extent.z);
  }
};

// A pixel that is often hot always is, even where bright structure hides it.
struct WithoutHotPixels {
  ConstField marked;
  ConstField hot_share;

  VOXMILL_SHARED float operator()(Point p) const {
    return hot_share[{0, p.y, p.x}] > 0.25F ? -INFINITY : marked[p];
  }
};

// Continues the data into its padding by reflection, for a filter that cannot leave voxels out.
struct Filled {
  static constexpr int batch = 1;
  static constexpr Index reach = 32;

  ConstField marked;
  float otherwise;

  VOXMILL_SHARED float operator()(Point p) const {
    if (!is_left_out(marked[p])) return marked[p];
    for (Index distance = 1; distance <= reach; ++distance) {
      VOXMILL_UNROLLED
      for (int face = 5; face >= 0; --face) {
        const int axis = face / 2;
        const auto at = [&](Index steps) {
          Point to = p;
          to[axis] =
              clamped<Index>(p[axis] + (face % 2 * 2 - 1) * steps, 0, marked.extent[axis] - 1);
          return marked[to];
        };
        if (is_left_out(at(distance))) continue;
        return is_left_out(at(2 * distance - 1)) ? at(distance) : at(2 * distance - 1);
      }
    }
    return otherwise;
  }
};

// A result that has zeros where its image had padding.
struct Padded {
  ConstField result;
  ConstField image;
  ConstField marked;

  VOXMILL_SHARED float operator()(Point p) const {
    return image[p] == 0 && is_left_out(marked[p]) ? 0 : result[p];
  }
};

}  // namespace voxmill::internal::kernels
