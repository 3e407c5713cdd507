#pragma once

#include "kernels/stencil.hpp"

namespace voxmill::internal {

// The two halves of a primal-dual step (Chambolle and Pock 2011, algorithm 2) towards the least
// sum of (u - input)^2 / 2 + weight * |gradient of u|. The dual field stays in the unit ball.
struct DualAscent {
  static constexpr int batch = 1;

  ConstField latest;
  ConstField previous;
  ConstVectorField dual;
  float momentum;
  PerAxis<float> step;  // sigma / (weight * h)

  VOXMILL_SHARED Vector3 operator()(Point p) const {
    const auto ahead = [&](Point q) { return latest[q] + momentum * (latest[q] - previous[q]); };
    const Extent extent = latest.extent;
    const float centre = ahead(p);
    const Vector3 old = dual[p];
    const float x = old.x + step.x * (ahead({p.z, p.y, smaller(p.x + 1, extent.x - 1)}) - centre);
    const float y = old.y + step.y * (ahead({p.z, smaller(p.y + 1, extent.y - 1), p.x}) - centre);
    const float z = old.z + step.z * (ahead({smaller(p.z + 1, extent.z - 1), p.y, p.x}) - centre);
    const float shrink = 1 / sqrtf(larger(x * x + y * y + z * z, 1.0F));
    return {x * shrink, y * shrink, z * shrink};
  }
};

struct PrimalDescent {
  static constexpr int batch = 1;

  ConstField latest;
  ConstField input;
  ConstVectorField dual;
  PerAxis<float> weight;  // weight / h
  float share;            // tau / (1 + tau)

  VOXMILL_SHARED float operator()(Point p) const {
    // On the far face of the last voxel the dual field is always zero.
    const float divergence = weight.x * (dual.x[p] - (p.x > 0 ? dual.x[{p.z, p.y, p.x - 1}] : 0)) +
                             weight.y * (dual.y[p] - (p.y > 0 ? dual.y[{p.z, p.y - 1, p.x}] : 0)) +
                             weight.z * (dual.z[p] - (p.z > 0 ? dual.z[{p.z - 1, p.y, p.x}] : 0));
    return latest[p] + share * (input[p] - latest[p] + divergence);
  }
};

// Adds up the squared differences between neighbours along one axis.
struct SquaredSteps {
  struct Result {
    double sum = 0;
    VOXMILL_SHARED void merge(const Result& other) { sum += other.sum; }
  };

  ConstField field;
  Index stride;

  VOXMILL_SHARED float operator()(Point p) const { return (&field[p])[stride] - field[p]; }
  static VOXMILL_SHARED void add(double step, Result& result) { result.sum += step * step; }
};

struct CentralGradient {
  static constexpr int batch = 1;

  ConstField field;
  PerAxis<float> scale;  // 1 / (2 h)

  VOXMILL_SHARED Vector3 operator()(Point p) const {
    const Neighbourhood n = Neighbourhood::around(field, p);
    return {scale.x * (n.after.x - n.before.x), scale.y * (n.after.y - n.before.y),
            scale.z * (n.after.z - n.before.z)};
  }
};

// A step of gradient vector flow (Xu and Prince 1998). The pull towards the gradient is taken at
// the end of the step, so that however strong an edge is, it cannot overshoot.
struct FlowStep {
  static constexpr int batch = 1;

  ConstVectorField flow;
  CentralGradient gradient;
  PerAxis<float> spread;  // mu dt / h^2
  float stiffness;        // times the gradient, the root of the pull in one step

  VOXMILL_SHARED Vector3 operator()(Point p) const {
    const Vector3 slope = gradient(p);
    const Vector3 pull{stiffness * slope.x, stiffness * slope.y, stiffness * slope.z};
    const float kept = 1 / (1 + pull.x * pull.x + pull.y * pull.y + pull.z * pull.z);
    const auto next = [&](const ConstField& component, float target) {
      const Neighbourhood n = Neighbourhood::around(component, p);
      const auto along = [&](int axis) {
        return spread[axis] * ((n.before[axis] - n.centre) + (n.after[axis] - n.centre));
      };
      return target + kept * (n.centre - target + (along(0) + along(1) + along(2)));
    };
    return {next(flow.x, slope.x), next(flow.y, slope.y), next(flow.z, slope.z)};
  }
};

}  // namespace voxmill::internal
