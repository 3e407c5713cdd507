#pragma once

#include "kernels/field.hpp"
#include "kernels/selection.hpp"

namespace voxmill::internal::kernels {

// Where each voxel of an output lies in the input, in voxels.
struct VoxelMap {
  PerAxis<PerAxis<double>> matrix{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  PerAxis<double> offset;

  VOXMILL_SHARED double position(int axis, Point p) const {
    const PerAxis<double>& row = matrix[axis];
    return offset[axis] + row.z * static_cast<double>(p.z) + row.y * static_cast<double>(p.y) +
           row.x * static_cast<double>(p.x);
  }
};

// The voxels around a position on one axis, and their weights as B-splines of 1, 2 or 4 taps.
// The position lies within half a voxel of the axis, which is reflected beyond its ends.
struct SplineTaps {
  Index offsets[4];
  float weights[4];

  VOXMILL_SHARED SplineTaps(double position, int count, Index length, Index stride) {
    const double whole = floor(count == 1 ? position + 0.5 : position);
    const auto t = static_cast<float>(position - whole);
    const float s = 1 - t;
    const Index first = static_cast<Index>(whole) - (count == 4 ? 1 : 0);
    VOXMILL_UNROLLED
    for (int i = 0; i < 4; ++i) {
      const Index from_start = larger(first + i, -1 - first - i);
      offsets[i] = larger<Index>(smaller(from_start, 2 * length - 1 - from_start), 0) * stride;
    }
    constexpr float sixth = 1.0F / 6;
    const float linear_first = count == 1 ? 1 : s;
    weights[0] = count == 4 ? s * s * s * sixth : linear_first;
    weights[1] = count == 4 ? 4 * sixth - t * t * (1 - t / 2) : t;
    weights[2] = 4 * sixth - s * s * (1 - s / 2);
    weights[3] = t * t * t * sixth;
  }

  template <class Value>
  VOXMILL_SHARED float sum(int count, const float* origin, const Value& value) const {
    float total = 0;
    VOXMILL_UNROLLED
    for (int i = 0; i < 4; ++i) {
      // A voxel with no weight is not read, so that its NaN stays where it is.
      if (i < count && weights[i] != 0) total += weights[i] * value(origin + offsets[i]);
    }
    return total;
  }
};

struct Interpolate {
  static constexpr int batch = 1;

  ConstField source;  // spline coefficients, along an axis with 4 taps
  VoxelMap map;
  PerAxis<int> taps;
  float fill = 0;
  // Where a tile's target and source start. They are kept out of the map, so that it rounds as
  // it does for the whole.
  Point origin{};
  PerAxis<double> corner{};

  VOXMILL_SHARED float operator()(Point p) const {
    p = p + origin;
    const PerAxis<double> at{map.position(0, p) - corner.z, map.position(1, p) - corner.y,
                             map.position(2, p) - corner.x};
    const auto inside = [&](int axis) {
      return at[axis] >= -0.5 && at[axis] <= static_cast<double>(source.extent[axis]) - 0.5;
    };
    if (!inside(0) || !inside(1) || !inside(2)) return fill;
    const SplineTaps z(at.z, taps.z, source.extent.z, source.plane_stride);
    const SplineTaps y(at.y, taps.y, source.extent.y, source.row_stride);
    const SplineTaps x(at.x, taps.x, source.extent.x, 1);
    return z.sum(taps.z, source.data, [&](const float* plane) {
      return y.sum(taps.y, plane, [&](const float* row) {
        return x.sum(taps.x, row, [](const float* voxel) { return *voxel; });
      });
    });
  }
};

}  // namespace voxmill::internal::kernels
