#pragma once

#include "kernels/sampler.hpp"

// Comparing a fixed volume with a moved one. Both are read at the same samples, as values from 0 to
// 1. A sample that does not count is negative.

namespace voxmill::internal::kernels {

inline constexpr float uncounted = -1;

// Blurs along one axis, and keeps every voxel or every second one.
template <int Axis>
struct Shrink {
  static constexpr int reach = 3;

  ConstField source;
  int step;
  float weights[reach + 1];

  VOXMILL_SHARED float operator()(Point p) const {
    const int middle = static_cast<int>(p[Axis]) * step;
    const int last = static_cast<int>(source.extent[Axis]) - 1;
    p[Axis] = 0;
    const float* line = &source[p];
    const auto at = [&](int index) {
      if constexpr (Axis == 2) return line[index];
      return line[index * (Axis == 0 ? source.plane_stride : source.row_stride)];
    };
    float sum = weights[0] * at(middle);
    VOXMILL_UNROLLED
    for (int i = 1; i <= reach; ++i)
      sum += weights[i] * at(larger(middle - i, 0)) + weights[i] * at(smaller(middle + i, last));
    return sum;
  }
};

// Brings values into the range from 0 to 1.
struct ValueWindow {
  float low = 0;
  float scale = 0;

  VOXMILL_SHARED float operator()(float value) const {
    return clamped((value - low) * scale, 0.0F, 1.0F);
  }
};

// Takes a row of samples of the fixed volume, and their slopes from one sample to the next.
struct TakeSamples {
  ConstField image;
  ValueWindow window;
  Point stride;
  Point margin;
  // The values hold a mask, on the way in.
  bool is_masked;
  Field values;
  VectorField slopes;

  Index voxels() const { return values.extent.x; }
  VOXMILL_SHARED void operator()(Index row) const {
    for (Point p{row / values.extent.y, row % values.extent.y, 0}; p.x < values.extent.x; ++p.x) {
      const Point at{p.z * stride.z, p.y * stride.y, p.x * stride.x};
      bool counts = !is_masked || values[p] > 0.5F;
      PerAxis<float> slope;
      VOXMILL_UNROLLED
      for (int axis = 0; axis < 3; ++axis) {
        const Index last = image.extent[axis] - 1;
        counts = counts && at[axis] >= margin[axis] && at[axis] <= last - margin[axis];
        Point before = at;
        Point after = at;
        before[axis] = larger<Index>(at[axis] - 1, 0);
        after[axis] = smaller(at[axis] + 1, last);
        slope[axis] = (window(image[after]) - window(image[before])) *
                      static_cast<float>(stride[axis]) *
                      (after[axis] - before[axis] == 2 ? 0.5F : 1.0F);
      }
      values[p] = counts ? window(image[at]) : uncounted;
      slopes.store(p, {slope.x, slope.y, slope.z});
    }
  }
};

// Every so many voxels of a mask, as 0 and 1 if it is not yet.
struct TakeMask {
  ConstField mask;
  Point stride;
  bool is_raw;

  VOXMILL_SHARED float operator()(Point p) const {
    const float value = mask[{p.z * stride.z, p.y * stride.y, p.x * stride.x}];
    return is_raw ? static_cast<float>(value != 0) : value;
  }
};

// The moving volume at the samples. Each is first shifted by a field of nodes, if there is one.
struct Look {
  using Texel = float;
  static constexpr int batch = 2;

  PerAxis<PerAxis<float>> matrix;
  PerAxis<float> offset;
  // The part of the texture that counts.
  PerAxis<float> low;
  PerAxis<float> high;
  ValueWindow window;
  ConstVectorField nodes{};
  PerAxis<float> nodes_per_sample{};
  PerAxis<float> samples_per_length{};

  template <class Sampler>
  VOXMILL_SHARED float operator()(const Sampler& moving, Point p) const {
    PerAxis<float> own{static_cast<float>(p.z), static_cast<float>(p.y), static_cast<float>(p.x)};
    if (nodes.x.data != nullptr) {
      const TrilinearCell cell(
          nodes.x, {},
          {own.z * nodes_per_sample.z, own.y * nodes_per_sample.y, own.x * nodes_per_sample.x});
      own.z += cell.interpolate(nodes.z.data) * samples_per_length.z;
      own.y += cell.interpolate(nodes.y.data) * samples_per_length.y;
      own.x += cell.interpolate(nodes.x.data) * samples_per_length.x;
    }
    PerAxis<float> at;
    VOXMILL_UNROLLED
    for (int axis = 0; axis < 3; ++axis) {
      const PerAxis<float>& row = matrix[axis];
      at[axis] = offset[axis] + row.z * own.z + row.y * own.y + row.x * own.x;
      if (!(at[axis] >= low[axis] && at[axis] <= high[axis])) return uncounted;
    }
    return window(moving.linear({}, at));
  }
};

inline constexpr int value_bins = 48;

struct JointBin {
  ConstField fixed;
  ConstField moved;

  VOXMILL_SHARED int operator()(Point p) const {
    const auto bin = [](float value) {
      return static_cast<int>(floorf(value * (value_bins - 1) + 0.5F));
    };
    const float f = fixed[p];
    const float m = moved[p];
    return f < 0 || m < 0 ? -1 : bin(f) * value_bins + bin(m);
  }
};

// Uneven light is what remains of source - (start + slope * fixed) in the mean around each of a few
// nodes. This finds the sums and the counts of those means, from every second row.
struct SumShading {
  ConstField fixed;
  ConstField source;
  // The source holds samples, and not their slopes.
  bool has_values;
  float start;
  float slope;
  PerAxis<float> nodes_per_sample;
  Field sums;
  Field counts;

  Index voxels() const { return fixed.extent.count() / sums.extent.count() + 1; }
  VOXMILL_SHARED void operator()(Index index) const {
    const Point node{index / sums.extent.x / sums.extent.y, index / sums.extent.x % sums.extent.y,
                     index % sums.extent.x};
    const auto edge = [&](int axis, float side) {
      if (sums.extent[axis] == 1) return side < 0 ? 0 : fixed.extent[axis];
      const float at = (static_cast<float>(node[axis]) + side) / nodes_per_sample[axis];
      return clamped<Index>(static_cast<Index>(ceilf(at)), 0, fixed.extent[axis]);
    };
    const Point first{edge(0, -0.5F), edge(1, -0.5F), edge(2, -0.5F)};
    const Point end{edge(0, 0.5F), edge(1, 0.5F), edge(2, 0.5F)};
    float sum = 0;
    float count = 0;
    for (Index z = first.z; z < end.z; ++z) {
      for (Index y = first.y + (end.y - first.y > 1 ? z % 2 : 0); y < end.y; y += 2) {
        for (Index x = first.x; x < end.x; ++x) {
          const float f = fixed[{z, y, x}];
          const float m = source[{z, y, x}];
          const float counts_here = f >= 0 && (m >= 0 || !has_values) ? 1 : 0;
          sum += counts_here * (m - start - slope * f);
          count += counts_here;
        }
      }
    }
    sums[node] = sum;
    counts[node] = count;
  }
};

// A thread takes a row, from one node to the next.
struct RemoveShading {
  SumShading found;
  Field evened;

  Index voxels() const { return evened.extent.x; }
  VOXMILL_SHARED void operator()(Index row) const {
    const ConstField& moved = found.source;
    const Point p{row / moved.extent.y, row % moved.extent.y, 0};
    const PerAxis<float> scale = found.nodes_per_sample;
    const auto node_at = [&](Index node) {
      const TrilinearCell cell(
          found.sums, {0, 0, node},
          {static_cast<float>(p.z) * scale.z, static_cast<float>(p.y) * scale.y, 0});
      return cell.interpolate(found.sums.data) / (cell.interpolate(found.counts.data) + 1);
    };
    const float* values = &moved[p];
    float* rests = &evened[p];
    const auto width = static_cast<int>(moved.extent.x);
    const auto gaps = static_cast<int>(larger<Index>(found.sums.extent.x - 1, 1));
    float after = node_at(0);
    for (int gap = 0; gap < gaps; ++gap) {
      const float before = after;
      after = node_at(gap + 1);
      for (int x = width * gap / gaps, end = width * (gap + 1) / gaps; x < end; ++x) {
        const float rest =
            values[x] -
            mix(before, after, static_cast<float>(x) * scale.x - static_cast<float>(gap));
        const float bounded = values[x] < 0 ? uncounted : clamped(rest, 0.0F, 1.0F);
        rests[x] = found.has_values ? bounded : rest;
      }
    }
  }
};

// What a sample says of how it should be shifted: a quadratic with this slope and curvature.
struct Pull {
  float force[3];
  // zz, yz, yy, xz, xy, xx
  float stiffness[6];
};

struct Pulls {
  ConstField fixed;
  ConstVectorField slopes;
  ConstField moved;
  // Two tables over the bins of the fixed and the moved value: how the log likelihood of the second
  // changes with the first, and how sharply.
  const float* scores;

  VOXMILL_SHARED Pull operator()(Point p) const {
    const float f = fixed[p] * (value_bins - 1);
    const float m = moved[p] * (value_bins - 1);
    if (f < 0 || m < 0) return {};
    const int row = smaller(static_cast<int>(f), value_bins - 2);
    const int column = smaller(static_cast<int>(m), value_bins - 2);
    const auto between = [&](const float* at) {
      const float across = m - static_cast<float>(column);
      return mix(mix(at[0], at[1], across), mix(at[value_bins], at[value_bins + 1], across),
                 f - static_cast<float>(row));
    };
    const int cell = row * value_bins + column;
    const float score = -between(scores + cell);
    const float sharpness = between(scores + cell + Index{value_bins} * value_bins);
    const auto [x, y, z] = slopes[p];
    return {{score * z, score * y, score * x},
            {sharpness * z * z, sharpness * y * z, sharpness * y * y, sharpness * x * z,
             sharpness * x * y, sharpness * x * x}};
  }
};

// The pulls along a line, times each power of the distance from its middle.
struct LineMoments {
  Pull of_power[3];
};

struct SumLines {
  Pulls pulls;
  int along;
  LineMoments* lines;

  Index voxels() const { return 8 * pulls.fixed.extent[along]; }
  VOXMILL_SHARED Point start_of(Index line) const {
    const Extent sides = pulls.fixed.extent;
    if (along == 2) return {line / sides.y, line % sides.y, 0};
    return along == 1 ? Point{line / sides.x, 0, line % sides.x}
                      : Point{0, line / sides.x, line % sides.x};
  }
  VOXMILL_SHARED void operator()(Index line) const {
    const Point step{along == 0 ? 1 : 0, along == 1 ? 1 : 0, along == 2 ? 1 : 0};
    const Index length = pulls.fixed.extent[along];
    LineMoments sums{};
    Point p = start_of(line);
    for (Index i = 0; i < length; ++i, p = p + step) {
      const Pull pull = pulls(p);
      const float t = static_cast<float>(2 * i - length + 1) / 2;
      float power = 1;
      VOXMILL_UNROLLED
      for (Pull& sum : sums.of_power) {
        for (int k = 0; k < 3; ++k) sum.force[k] += power * pull.force[k];
        for (int k = 0; k < 6; ++k) sum.stiffness[k] += power * pull.stiffness[k];
        power *= t;
      }
    }
    lines[line] = sums;
  }
};

// False unless the sample and its neighbours count.
VOXMILL_SHARED bool differences_at(const ConstField& field, Point p, PerAxis<float>& slope,
                                   float& bend) {
  const float own = field[p];
  bool counts = own >= 0;
  bend = 0;
  VOXMILL_UNROLLED
  for (int axis = 0; axis < 3; ++axis) {
    Point before = p;
    Point after = p;
    before[axis] = larger<Index>(p[axis] - 1, 0);
    after[axis] = smaller(p[axis] + 1, field.extent[axis] - 1);
    counts = counts && field[before] >= 0 && field[after] >= 0;
    slope[axis] = field[after] - field[before];
    bend += 2 * own - field[before] - field[after];
  }
  return counts;
}

// Of the two volumes' edges, each weighted by the product of their strengths.
struct EdgeSums {
  double count = 0;
  double weight = 0;
  double squared_cosine = 0;
  double energy[2]{};
  // The products of the parts of each one's direction, as in Pull.
  float directions[2][6]{};
  // Of the magnitudes of their Laplacians, unweighted: each, each squared, and their product.
  double details[5]{};

  VOXMILL_SHARED void merge(const EdgeSums& other) {
    count += other.count;
    weight += other.weight;
    squared_cosine += other.squared_cosine;
    for (int k = 0; k < 5; ++k) details[k] += other.details[k];
    for (int i = 0; i < 2; ++i) {
      energy[i] += other.energy[i];
      for (int k = 0; k < 6; ++k) directions[i][k] += other.directions[i][k];
    }
  }
};

struct CompareEdges {
  using Result = EdgeSums;
  static constexpr int batch = 1;
  struct Edges {
    PerAxis<float> slopes[2];
    float bends[2];
    bool count;
  };

  ConstField fixed;
  ConstField moved;

  VOXMILL_SHARED Edges operator()(Point p) const {
    Edges edges{};
    edges.count = differences_at(fixed, p, edges.slopes[0], edges.bends[0]) &&
                  differences_at(moved, p, edges.slopes[1], edges.bends[1]);
    return edges;
  }
  static VOXMILL_SHARED void add(const Edges& edges, EdgeSums& sums) {
    if (!edges.count) return;
    const auto dot = [&](int i, int j) {
      const PerAxis<float>& a = edges.slopes[i];
      const PerAxis<float>& b = edges.slopes[j];
      return a.z * b.z + a.y * b.y + a.x * b.x;
    };
    sums.count += 1;
    for (int i = 0; i < 2; ++i) {
      sums.energy[i] += dot(i, i);
      sums.details[i] += fabsf(edges.bends[i]);
      sums.details[2 + i] += edges.bends[i] * edges.bends[i];
    }
    sums.details[4] += fabsf(edges.bends[0] * edges.bends[1]);
    const float weight = sqrtf(dot(0, 0) * dot(1, 1));
    if (!(weight > 1e-12F)) return;
    sums.weight += weight;
    sums.squared_cosine += dot(0, 1) * dot(0, 1) / weight;
    for (int i = 0; i < 2; ++i) {
      const auto [z, y, x] = edges.slopes[i];
      const float share = weight / dot(i, i);
      const float products[]{z * z, y * z, y * y, x * z, x * y, x * x};
      for (int k = 0; k < 6; ++k) sums.directions[i][k] += share * products[k];
    }
  }
};

// What a search correlates.
enum class Feature { value, edge, detail };

// A feature to the power 0, 1 or 2, and 0 where the sample does not count.
struct FeaturePower {
  ConstField samples;
  Feature feature;
  int power;

  VOXMILL_SHARED float operator()(Point p) const {
    PerAxis<float> slope;
    float value = 0;
    if (!differences_at(samples, p, slope, value)) return 0;
    if (feature == Feature::value) value = samples[p];
    if (feature == Feature::edge)
      value = sqrtf(slope.z * slope.z + slope.y * slope.y + slope.x * slope.x);
    return (power > 0 ? value : 1) * (power > 1 ? value : 1);
  }
};

struct BestShift {
  float evidence = 0;
  Index place = 0;

  VOXMILL_SHARED void merge(const BestShift& other) {
    if (other.evidence > evidence || (other.evidence == evidence && other.place < place))
      *this = other;
  }
};

// The correlation over the overlap at each shift, from the sums of 1, a, b, a a, a b and b b.
struct JudgeShifts {
  using Result = BestShift;
  static constexpr int batch = 1;

  ConstField sums[6];
  // Below these, an overlap is too small, or its variances are rounding errors.
  float least_count;
  float least_a;
  float least_b;

  VOXMILL_SHARED BestShift operator()(Point p) const {
    const float count = sums[0][p];
    if (count < least_count) return {};
    const float a = sums[1][p];
    const float b = sums[2][p];
    const float spread_a = sums[3][p] - a * a / count;
    const float spread_b = sums[5][p] - b * b / count;
    if (!(spread_a > least_a && spread_b > least_b)) return {};
    const float correlation = fabsf(sums[4][p] - a * b / count) / sqrtf(spread_a * spread_b);
    const Extent sides = sums[0].extent;
    return {atanhf(smaller(correlation, 0.99F)) * sqrtf(count),
            (p.z * sides.y + p.y) * sides.x + p.x};
  }
  static VOXMILL_SHARED void add(const BestShift& shift, BestShift& best) { best.merge(shift); }
};

}  // namespace voxmill::internal::kernels
