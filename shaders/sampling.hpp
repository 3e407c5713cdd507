#pragma once

#include "kernels/sampler.hpp"
#include "shaders/rays.hpp"

// Reading a volume at any position, which is in voxels.

namespace voxmill::internal::shaders {

struct ValueRange {
  float low;
  float high;
};

// A brick holds all that can be interpolated from position 8 i to 8 i + 8 on each axis.
inline constexpr int brick_side = 8;

// NaN is left out.
struct FindBrickRanges {
  ConstField field;
  FieldOf<ValueRange> bricks;

  static Index voxels() { return Index{brick_side} * brick_side * brick_side; }
  VOXMILL_SHARED void operator()(Index number) const {
    const Extent counts = bricks.extent;
    const Point brick{number / counts.x / counts.y, number / counts.x % counts.y,
                      number % counts.x};
    const Point first{brick.z * brick_side, brick.y * brick_side, brick.x * brick_side};
    const Point last{smaller(first.z + brick_side, field.extent.z - 1),
                     smaller(first.y + brick_side, field.extent.y - 1),
                     smaller(first.x + brick_side, field.extent.x - 1)};
    // Each place in a row has a range of its own, so that a row is one vector.
    float low[brick_side + 1];
    float high[brick_side + 1];
    VOXMILL_UNROLLED
    for (int i = 0; i <= brick_side; ++i) high[i] = -(low[i] = INFINITY);
    const auto add_rows = [&](const auto& place) {
      for (Index z = first.z; z <= last.z; ++z) {
        for (Index y = first.y; y <= last.y; ++y) {
          const float* row = field.row(z, y) + first.x;
          VOXMILL_UNROLLED
          for (int i = 0; i <= brick_side; ++i) {
            low[i] = smaller(low[i], row[place(i)]);
            high[i] = larger(high[i], row[place(i)]);
          }
        }
      }
    };
    const auto width = static_cast<int>(last.x - first.x);
    width == brick_side ? add_rows([](int i) { return i; })
                        : add_rows([width](int i) { return smaller(i, width); });
    ValueRange range{INFINITY, -INFINITY};
    VOXMILL_UNROLLED
    for (int i = 0; i <= brick_side; ++i)
      range = {smaller(range.low, low[i]), larger(range.high, high[i])};
    bricks[brick] = range;
  }
};

// A CPU spends most of a march here. Unlike its sampler, this lets a NaN that has no weight spread.
VOXMILL_SHARED float interpolated(const TextureSampler<float>& texture, Float3 at) {
#ifdef __CUDA_ARCH__
  return texture.linear({}, at);
#else
  const ConstField& field = texture.software.field;
  const Point strides{field.plane_stride, field.row_stride, 1};
  const float* first = field.data;
  Point step;
  VOXMILL_UNROLLED
  for (int axis = 0; axis < 3; ++axis) {
    const auto last = static_cast<float>(field.extent[axis] - 1);
    const float place = smaller(larger(0.0F, at[axis]), last);
    const auto whole = static_cast<Index>(place);
    at[axis] = place - floorf(place);
    first += smaller(whole, field.extent[axis] - 1) * strides[axis];
    step[axis] = place < last ? strides[axis] : 0;
  }
  const auto along_x = [&](const float* row) { return mix(row[0], row[step.x], at.x); };
  const auto along_y = [&](const float* row) {
    return mix(along_x(row), along_x(row + step.y), at.y);
  };
  return mix(along_y(first), along_y(first + step.z), at.z);
#endif
}

struct Voxels {
  TextureSampler<float> texture;
  Float3 sides;
  FieldOf<const ValueRange> bricks{};

  VOXMILL_SHARED float linear(Float3 at) const { return interpolated(texture, at); }
  VOXMILL_SHARED float nearest(Float3 at) const {
    return texture.nearest(whole_part(at + Float3::all(0.5F)));
  }
  VOXMILL_SHARED float near(Float3 at, bool interpolates) const {
    return interpolates ? texture.linear({}, at) : nearest(at);
  }
  VOXMILL_SHARED bool contain(Float3 at) const {
    return smaller(at.z, smaller(at.y, at.x)) >= -0.5F && at.z <= sides.z - 0.5F &&
           at.y <= sides.y - 0.5F && at.x <= sides.x - 0.5F;
  }
  VOXMILL_SHARED ValueRange range_in(Float3 brick) const {
    Point place = whole_part(brick);
    VOXMILL_UNROLLED
    for (int axis = 0; axis < 3; ++axis)
      place[axis] = clamped<Index>(place[axis], 0, bricks.extent[axis] - 1);
    return bricks[place];
  }
  // From the corners of a cube, which smooths across each axis as it differentiates along it.
  VOXMILL_SHARED Float3 gradient(Float3 at, float reach) const {
    Float3 sum;
    VOXMILL_ROLLED
    for (unsigned corner = 0; corner < 4; ++corner) {
      const Float3 way(1, (corner & 1U) != 0 ? 1 : -1, (corner & 2U) != 0 ? 1 : -1);
      sum = sum + way * (linear(at + way * reach) - linear(at - way * reach));
    }
    return sum * (0.125F / reach);
  }
};

// Values on a regular lattice; NaN outside the volume.
struct Probe {
  static constexpr int batch = 1;

  Voxels voxels;
  Placement lattice;
  bool linear;

  VOXMILL_SHARED float operator()(Point p) const {
    const Float3 at = lattice.point(p);
    return voxels.contain(at) ? voxels.near(at, linear) : NAN;
  }
};

struct Difference {
  static constexpr int batch = 1;

  Voxels after;
  Probe before;

  VOXMILL_SHARED float operator()(Point p) const { return after.texture.nearest(p) - before(p); }
};

// A vector field, seen from a space whose axes are the field's own.
struct VectorVoxels {
  PerAxis<Voxels> components;
  Placement to_voxels;

  // Zero outside.
  VOXMILL_SHARED Float3 at(Float3 position) const {
    const Float3 place = to_voxels.point(position);
    if (!components.x.contain(place)) return {};
    return {components.z.linear(place), components.y.linear(place), components.x.linear(place)};
  }
};

}  // namespace voxmill::internal::shaders
