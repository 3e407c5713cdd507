#pragma once

#include "kernels/boundary.hpp"
#include "kernels/complex.hpp"
#include "kernels/functions.hpp"
#include "kernels/sampler.hpp"

// The terms of a rule that are the same in every rule, and so are compiled ahead.

namespace voxmill::internal::kernels {

// Adds up a row of a Frame's partial totals.
struct MergeTotals {
  struct Result {
    double sum = 0;
    double least = HUGE_VAL;
    double most = -HUGE_VAL;

    VOXMILL_SHARED void merge(const Result& other) {
      sum += other.sum;
      least = min_of(least, other.least);
      most = max_of(most, other.most);
    }
  };

  const double* parts;

  VOXMILL_SHARED double operator()(Point p) const { return parts[p.x]; }
  static VOXMILL_SHARED void add(double value, Result& result) {
    result.merge({value, value, value});
  }
};

// The value one step upstream. The texture gives the corners, as its own weights have only 8 bits.
template <class Stored>
struct Upstream {
  using Texel = Stored;
  static constexpr int batch = 1;

  ConstVectorField velocity;
  Boundary boundary;

  template <class Sampler>
  VOXMILL_SHARED auto operator()(const Sampler& texture, Point p) const {
    const Vector3 flow = velocity[p];
    const PerAxis<float> shift{-flow.z, -flow.y, -flow.x};
    Point low;
    Point high;
    PerAxis<float> weight;
    for (int axis = 0; axis < 3; ++axis) {
      // A velocity that is not finite reads a safe place, and spoils the weight.
      const float whole = floorf(fminf(fmaxf(shift[axis], -1e18F), 1e18F));
      const Index at = p[axis] + static_cast<Index>(whole);
      weight[axis] = shift[axis] - floorf(shift[axis]);
      low[axis] = source_index(at, velocity.x.extent[axis], boundary);
      high[axis] = source_index(at + 1, velocity.x.extent[axis], boundary);
    }
    const auto at = [&](Index z, Index y, Index x) {
      return z == outside || y == outside || x == outside ? Texel{} : texture.nearest({z, y, x});
    };
    const auto line = [&](Index z, Index y) {
      return mix(at(z, y, low.x), at(z, y, high.x), weight.x);
    };
    const auto plane = [&](Index z) { return mix(line(z, low.y), line(z, high.y), weight.y); };
    return unpacked(mix(plane(low.z), plane(high.z), weight.z));
  }

 private:
  static VOXMILL_SHARED float unpacked(float value) { return value; }
  static VOXMILL_SHARED Vector3 unpacked(Texel4 value) { return {value.x, value.y, value.z}; }
};

// What undoes a Laplacian at each frequency, or 0 where that has removed it.
struct InverseLaplacian {
  // A row for each axis, of minus the second difference's gain.
  ConstField gains;

  VOXMILL_SHARED Complex operator()(Point p) const {
    const float gain = gains[{0, 0, p.z}] + gains[{0, 1, p.y}] + gains[{0, 2, p.x}];
    return {gain > 0 ? -1 / gain : 0, 0};
  }
};

// The source, continued beyond its far edges.
struct Continued {
  ConstField source;
  Boundary boundary;

  VOXMILL_SHARED float operator()(Point p) const {
    for (int axis = 0; axis < 3; ++axis)
      p[axis] = source_index(p[axis], source.extent[axis], boundary);
    return source[p];
  }
};

// A brush of soft edge, drawn along a line. It blends towards the value, or adds it.
struct BrushStroke {
  ConstField field;
  PerAxis<float> from;
  PerAxis<float> to;
  float radius;
  float value;
  bool adds;

  VOXMILL_SHARED float operator()(Point p) const {
    float along = 0;
    float length = 1e-12F;
    for (int axis = 0; axis < 3; ++axis) {
      along += (static_cast<float>(p[axis]) - from[axis]) * (to[axis] - from[axis]);
      length += (to[axis] - from[axis]) * (to[axis] - from[axis]);
    }
    float squared = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const float nearest = mix(from[axis], to[axis], clamped(along / length, 0.0F, 1.0F));
      squared += (static_cast<float>(p[axis]) - nearest) * (static_cast<float>(p[axis]) - nearest);
    }
    const float cover = clamped(radius + 0.5F - sqrtf(squared), 0.0F, 1.0F);
    return adds ? field[p] + cover * value : (1 - cover) * field[p] + cover * value;
  }
};

}  // namespace voxmill::internal::kernels
