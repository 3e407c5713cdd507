#pragma once

#include "kernels/atomics.hpp"
#include "kernels/field.hpp"
#include "kernels/selection.hpp"
#include "kernels/stencil.hpp"

namespace voxmill::internal::kernels {

// Where each voxel of an output lies in the input, in voxels.
struct VoxelMap {
  PerAxis<PerAxis<double>> matrix{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  PerAxis<double> offset;

  VOXMILL_SHARED double position(int axis, Point p) const {
    const PerAxis<double>& row = matrix[axis];
    // A GPU thread takes several planes, which share all but the last term.
    return offset[axis] + row.x * static_cast<double>(p.x) + row.y * static_cast<double>(p.y) +
           row.z * static_cast<double>(p.z);
  }
};

// Of a B-spline, at a position that lies `t` past a voxel.
template <int Taps>
VOXMILL_SHARED Values<float, Taps> spline_weights([[maybe_unused]] float t) {
  [[maybe_unused]] const float s = 1 - t;
  if constexpr (Taps == 1) {
    return {{1}};
  } else if constexpr (Taps == 2) {
    return {{s, t}};
  } else {
    constexpr float sixth = 1.0F / 6;
    return {{s * s * s * sixth, 4 * sixth - t * t * (1 - t / 2), 4 * sixth - s * s * (1 - s / 2),
             t * t * t * sixth}};
  }
}

// The voxels around a position on one axis, and their weights as a B-spline of `Most` taps, or of
// one. The position lies within half a voxel of the axis, which is reflected beyond its ends.
template <int Most>
struct SplineTaps {
  int count;
  int indices[Most];
  Values<float, Most> weights;

  VOXMILL_SHARED SplineTaps(double position, int taps, int length) : count(Most == 1 ? 1 : taps) {
    if (count == 1) position += 0.5;
#ifdef __CUDA_ARCH__
    // Additions, where rounding and converting would take a GPU four times as long.
    constexpr double integers = 0x1.8p52;
    const double sum = __dadd_rd(position, integers);
    const int first = __double2loint(sum) - (count == 4 ? 1 : 0);
    const double whole = sum - integers;
#else
    const double whole = floor(position);
    const int first = static_cast<int>(whole) - (count == 4 ? 1 : 0);
#endif
    VOXMILL_UNROLLED
    for (int i = 0; i < Most; ++i) indices[i] = reflected(first + i, length);
    weights = spline_weights<Most>(static_cast<float>(position - whole));
    if (count == 1) weights = {{1}};
  }

  // Calls visit(index, weight). A voxel with no weight is left out, so that its NaN stays where it
  // is. Cubics allow none.
  template <class Visit>
  VOXMILL_SHARED void for_each(const Visit& visit) const {
    VOXMILL_UNROLLED
    for (int i = 0; i < Most; ++i) {
      if (Most == 4 ? i == 0 || count > 1 : weights.at[i] != 0) visit(indices[i], weights.at[i]);
    }
  }

  template <class Value>
  VOXMILL_SHARED float sum(const Value& value) const {
    if constexpr (Most == 1) return value(indices[0]);
    float total = -0.0F;
    for_each([&](int index, float weight) { total += weight * value(index); });
    return total;
  }
};

struct InterpolationJob {
  ConstField source;  // spline coefficients, along an axis with 4 taps
  VoxelMap map;
  PerAxis<int> taps;
  float fill = 0;
  // Where a tile's target and source start. They are kept out of the map, so that it rounds as
  // it does for the whole.
  Point origin{};
  PerAxis<double> corner{};
  // The source's far faces.
  PerAxis<double> end{};

  // Where a voxel of the target lies in the source.
  VOXMILL_SHARED PerAxis<double> position(Point p) const {
    p = p + origin;
    return {map.position(0, p) - corner.z, map.position(1, p) - corner.y,
            map.position(2, p) - corner.x};
  }
  VOXMILL_SHARED bool is_inside(int axis, double at) const { return at >= -0.5 && at <= end[axis]; }
};

template <int Most>
struct Interpolate : InterpolationJob {
  static constexpr int batch = Most == 4 ? 2 : 4;
  static constexpr bool raises_alarm = true;

  VOXMILL_SHARED float operator()(Point p) const { return value_at(position(p)); }

  VOXMILL_SHARED float value_at(const PerAxis<double>& at) const {
    if (float value = 0; Most == 2 && between_voxels(at, value)) return value;
    if (!is_inside(0, at.z) || !is_inside(1, at.y) || !is_inside(2, at.x)) return fill;
    const SplineTaps<Most> z(at.z, taps.z, static_cast<int>(source.extent.z));
    const SplineTaps<Most> y(at.y, taps.y, static_cast<int>(source.extent.y));
    const SplineTaps<Most> x(at.x, taps.x, static_cast<int>(source.extent.x));
    return z.sum([&](int plane) {
      return y.sum([&](int row) {
        return x.sum([values = source.row(plane, row)](int column) { return values[column]; });
      });
    });
  }

  // The usual case of linear interpolation, with no edge in reach, at a third of the cost.
  VOXMILL_SHARED bool between_voxels(const PerAxis<double>& at, float& value) const {
    // Adding this leaves the voxel in the upper word, and the fraction in the lower.
    constexpr double fixed_point = 0x1p20;
    unsigned voxel[3];
    float past[3];
    bool is_inner = true;
    VOXMILL_UNROLLED
    for (int axis = 0; axis < 3; ++axis) {
      const WideBits sum = bits_of(at[axis] + fixed_point);
      const auto fraction = static_cast<unsigned>(sum);
      const auto length = static_cast<unsigned>(smaller<Index>(source.extent[axis], 1 << 20));
      voxel[axis] =
          static_cast<unsigned>(sum >> 32U) - static_cast<unsigned>(bits_of(fixed_point) >> 32U);
      past[axis] = VOXMILL_ON_GPU_ELSE(__uint2float_rz, static_cast<float>)(fraction) * 0x1p-32F;
      is_inner &= voxel[axis] < length - (fraction != 0 ? 1 : 0);
    }
    if (!is_inner) return false;
    const auto mixed = [](const float* first, Index stride, float t, const auto& read) {
      const float near = read(first);
      return t == 0 ? near : (1 - t) * near + t * read(first + stride);
    };
    value = mixed(&source[{voxel[0], voxel[1], voxel[2]}], source.plane_stride, past[0],
                  [&](const float* plane) {
                    return mixed(plane, source.row_stride, past[1], [&](const float* row) {
                      return mixed(row, 1, past[2], [](const float* one) {
                        return VOXMILL_ON_GPU_ELSE(__ldg(one), *one);
                      });
                    });
                  });
    return true;
  }
};

// A warp's displacements of the voxels of an output, in voxels of the input.
struct NodeShifts {
  ConstVectorField nodes;
  VoxelMap to_nodes;
  // From the z, y and x parts of a displacement.
  PerAxis<PerAxis<double>> to_input;

  // As in ITK, a field reaches half a node past its last, and a spline needs all of its nodes.
  template <int Taps>
  VOXMILL_SHARED PerAxis<double> at(Point p) const {
    constexpr double margin = Taps == 4 ? 1 - 1e-6 : -0.5;
    const Extent sides = nodes.x.extent;
    PerAxis<double> place;
    for (int axis = 0; axis < 3; ++axis) {
      place[axis] = to_nodes.position(axis, p);
      if (!(place[axis] >= margin && place[axis] <= static_cast<double>(sides[axis] - 1) - margin))
        return {};
    }
    const SplineTaps<Taps> z(place.z, Taps, static_cast<int>(sides.z));
    const SplineTaps<Taps> y(place.y, Taps, static_cast<int>(sides.y));
    const SplineTaps<Taps> x(place.x, Taps, static_cast<int>(sides.x));
    const auto part = [&](const ConstField& field) {
      return z.sum([&](int plane) {
        return y.sum([&](int row) {
          return x.sum([values = field.row(plane, row)](int column) { return values[column]; });
        });
      });
    };
    const PerAxis<double> shift{part(nodes.z), part(nodes.y), part(nodes.x)};
    for (int axis = 0; axis < 3; ++axis) {
      const PerAxis<double>& row = to_input[axis];
      place[axis] = row.z * shift.z + row.y * shift.y + row.x * shift.x;
    }
    return place;
  }
};

template <int Most>
struct InterpolateWarped {
  static constexpr int batch = 1;
  static constexpr bool raises_alarm = true;

  Interpolate<Most> job;
  NodeShifts shifts;
  bool is_spline;

  VOXMILL_SHARED float operator()(Point p) const {
    const PerAxis<double> at = job.position(p);
    const PerAxis<double> shift =
        is_spline ? shifts.at<4>(p + job.origin) : shifts.at<2>(p + job.origin);
    return job.value_at({at.z + shift.z, at.y + shift.y, at.x + shift.x});
  }
};

}  // namespace voxmill::internal::kernels
