#pragma once

#include "kernels/stencil.hpp"

namespace voxmill::internal::kernels {

// Primal-dual steps (Chambolle and Pock 2011, algorithm 2) towards the least sum of
// (u - input)^2 / 2 + weight * |gradient of u|. The dual field stays in the unit ball.
// This is the dual half, where ahead(site) is the extrapolated estimate.
template <class At, class Ahead>
VOXMILL_SHARED Vector3 dual_ascent(const At& site, Vector3 dual, PerAxis<float> step,
                                   const Ahead& ahead) {
  const float centre = ahead(site);
  const auto rise = [&](int axis) {
    const float next = ahead(site.moved(axis, 1));
    return step[axis] * ((site.is_last(axis) ? centre : next) - centre);
  };
  const float x = dual.x + rise(2);
  const float y = dual.y + rise(1);
  const float z = dual.z + rise(0);
  const float squared = x * x + y * y + z * z;
  const float shrink = squared <= 1 ? 1 : quick_inverse_root(larger(squared, 1.0F));
  return {x * shrink, y * shrink, z * shrink};
}

struct FirstDual {
  static constexpr int outputs = 3;
  static constexpr int batch = 2;
  static constexpr int blocks = 3;

  ConstField input;
  PerAxis<float> step;  // sigma / (weight * h)

  template <class At>
  VOXMILL_SHARED Values<float, 3> operator()(const At& site) const {
    const Vector3 dual = dual_ascent(site, {}, step, [&](const At& at) { return at[input]; });
    return {{dual.x, dual.y, dual.z}};
  }
};

// The primal half of one step and the dual half of the next, in one pass over memory.
struct TotalVariationStep {
  static constexpr int outputs = 4;
  static constexpr int batch = 1;
  static constexpr int blocks = 2;

  ConstField latest;
  ConstField input;
  ConstVectorField dual;
  PerAxis<float> weight;  // weight / h
  float share;            // tau / (1 + tau)
  float momentum;
  PerAxis<float> step;

  template <class At>
  VOXMILL_SHARED float descended(const At& site) const {
    // Nothing comes in before the first voxel, and at the last the dual field is always zero.
    const auto outflow = [&](const ConstField& component, int axis) {
      return site[component] -
             (site.is_first(axis) ? 0.0F : 1.0F) * site.moved(axis, -1)[component];
    };
    const float divergence = weight.x * outflow(dual.x, 2) + weight.y * outflow(dual.y, 1) +
                             weight.z * outflow(dual.z, 0);
    return site[latest] + share * (site[input] - site[latest] + divergence);
  }

  template <class At>
  VOXMILL_SHARED Values<float, 4> operator()(const At& site) const {
    const Vector3 next =
        dual_ascent(site, {site[dual.x], site[dual.y], site[dual.z]}, step, [&](const At& at) {
          const float estimate = descended(at);
          return estimate + momentum * (estimate - at[latest]);
        });
    return {{descended(site), next.x, next.y, next.z}};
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
  static constexpr int outputs = 3;
  static constexpr int batch = 2;
  static constexpr int blocks = 3;

  ConstField values;
  PerAxis<float> scale;  // 1 / (2 h)

  template <class At>
  VOXMILL_SHARED Values<float, 3> operator()(const At& site) const {
    const auto along = [&](int axis) {
      return scale[axis] * (site.moved(axis, 1)[values] - site.moved(axis, -1)[values]);
    };
    return {{along(2), along(1), along(0)}};
  }
};

// A step of gradient vector flow (Xu and Prince 1998). The pull towards the gradient is taken at
// the end of the step, so that however strong an edge is, it cannot overshoot.
struct FlowStep {
  static constexpr int outputs = 3;
  static constexpr int batch = 1;
  static constexpr int blocks = 2;

  ConstVectorField flow;
  CentralGradient gradient;
  PerAxis<float> spread;  // mu dt / h^2
  float stiffness;        // times the gradient, the root of the pull in one step

  template <class At>
  VOXMILL_SHARED Values<float, 3> operator()(const At& site) const {
    const Values<float, 3> slope = gradient(site);
    const Vector3 pull{stiffness * slope.at[0], stiffness * slope.at[1], stiffness * slope.at[2]};
    const float kept = quick_quotient(1, 1 + pull.x * pull.x + pull.y * pull.y + pull.z * pull.z);
    const auto next = [&](const ConstField& component, float target) {
      const float v = site[component];
      const auto along = [&](int axis) {
        return spread[axis] *
               ((site.moved(axis, -1)[component] - v) + (site.moved(axis, 1)[component] - v));
      };
      return target + kept * (v - target + (along(0) + along(1) + along(2)));
    };
    return {{next(flow.x, slope.at[0]), next(flow.y, slope.at[1]), next(flow.z, slope.at[2])}};
  }
};

}  // namespace voxmill::internal::kernels
