#pragma once

#include "kernels/stencil.hpp"

namespace voxmill::internal::kernels {

struct HeatStep {
  static constexpr int outputs = 1;
  static constexpr int batch = 4;
  static constexpr int blocks = 4;

  ConstField source;
  PerAxis<float> weight;  // dt / h^2

  template <class At>
  VOXMILL_SHARED Values<float, 1> operator()(const At& site) const {
    const float centre = site[source];
    const auto along = [&](int axis) {
      // Both differences run forwards, so that neighbours can share them.
      return weight[axis] *
             ((site.moved(axis, 1)[source] - centre) - (centre - site.moved(axis, -1)[source]));
    };
    return {{centre + (along(0) + along(1) + along(2))}};
  }
};

struct PeronaMalikStep {
  static constexpr int outputs = 1;
  static constexpr int batch = 4;
  static constexpr int blocks = 4;

  ConstField source;
  PerAxis<float> h_squared;
  float inverse_kappa;
  float dt;

  template <class At>
  VOXMILL_SHARED Values<float, 1> operator()(const At& site) const {
    const float centre = site[source];
    // g(d) d / h^2, rearranged to need one division.
    const auto flux = [&](float d, int axis) {
      const float steepness = d * inverse_kappa;
      const float divisor = h_squared[axis] + steepness * steepness;
#ifdef __CUDA_ARCH__
      // The divisor is at least 1, so the steps that guard against a tiny one can go.
      float inverse;
      asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(divisor));
      return d * inverse;
#else
      return d / divisor;
#endif
    };
    const auto along = [&](int axis) {
      return flux(site.moved(axis, 1)[source] - centre, axis) -
             flux(centre - site.moved(axis, -1)[source], axis);
    };
    return {{centre + dt * (along(0) + along(1) + along(2))}};
  }
};

// Adds up (d / h)^2 over all pairs of neighbours.
struct SquaredSlopes {
  struct Result {
    double sum = 0;
    VOXMILL_SHARED void merge(const Result& other) { sum += other.sum; }
  };

  ConstField field;
  PerAxis<float> h_squared;

  VOXMILL_SHARED double operator()(Point p) const {
    const Point strides{field.plane_stride, field.row_stride, 1};
    double sum = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const double d = (&field[p])[p[axis] + 1 < field.extent[axis] ? strides[axis] : 0] - field[p];
      sum += d * d / h_squared[axis];
    }
    return sum;
  }
  static VOXMILL_SHARED void add(double value, Result& result) { result.sum += value; }
};

}  // namespace voxmill::internal::kernels
