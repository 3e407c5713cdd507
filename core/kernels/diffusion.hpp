#pragma once

#include "kernels/stencil.hpp"

namespace voxmill::internal::kernels {

struct HeatStep {
  PerAxis<float> weight;  // dt / h^2

  VOXMILL_SHARED float operator()(const Neighbourhood& n) const {
    const auto along = [&](int axis) {
      return weight[axis] * ((n.before[axis] - n.centre) + (n.after[axis] - n.centre));
    };
    return n.centre + (along(0) + along(1) + along(2));
  }
};

struct PeronaMalikStep {
  PerAxis<float> h_squared;
  float inverse_kappa;
  float dt;

  VOXMILL_SHARED float operator()(const Neighbourhood& n) const {
    // g(d) d / h^2, rearranged to need one division.
    const auto flux = [&](float neighbour, int axis) {
      const float d = neighbour - n.centre;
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
      return flux(n.before[axis], axis) + flux(n.after[axis], axis);
    };
    return n.centre + dt * (along(0) + along(1) + along(2));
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
    const Neighbourhood n = Neighbourhood::around(field, p);
    double sum = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const double d = n.after[axis] - n.centre;
      sum += d * d / h_squared[axis];
    }
    return sum;
  }
  static VOXMILL_SHARED void add(double value, Result& result) { result.sum += value; }
};

}  // namespace voxmill::internal::kernels
