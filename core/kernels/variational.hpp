#pragma once

#include "kernels/field.hpp"

namespace voxmill::internal::kernels {

// Where a voxel lies in whole buffers of one extent, and the way to each neighbour: 0 at an edge.
struct Site {
  Index at;
  Point before;
  Point after;

  static VOXMILL_SHARED Site of(const ConstField& field, Point p) {
    const Extent extent = field.extent;
    return {field.offset(p),
            {p.z > 0 ? -field.plane_stride : 0, p.y > 0 ? -field.row_stride : 0, p.x > 0 ? -1 : 0},
            {p.z + 1 < extent.z ? field.plane_stride : 0, p.y + 1 < extent.y ? field.row_stride : 0,
             p.x + 1 < extent.x ? 1 : 0}};
  }
};

// Makes a rule for `generate` of one that takes a Site, as those below do.
template <class Rule>
struct AtSites {
  static constexpr int batch = 1;

  ConstField layout;
  Rule rule;

  VOXMILL_SHARED auto operator()(Point p) const { return rule(Site::of(layout, p)); }
};

// The two halves of a primal-dual step (Chambolle and Pock 2011, algorithm 2) towards the least
// sum of (u - input)^2 / 2 + weight * |gradient of u|. The dual field stays in the unit ball.
struct DualAscent {
  const float* latest;
  const float* previous;
  ConstVectorField dual;
  float momentum;
  PerAxis<float> step;  // sigma / (weight * h)

  VOXMILL_SHARED Vector3 operator()(const Site& site) const {
    const auto ahead = [&](Index i) { return latest[i] + momentum * (latest[i] - previous[i]); };
    const float centre = ahead(site.at);
    const float x = dual.x.data[site.at] + step.x * (ahead(site.at + site.after.x) - centre);
    const float y = dual.y.data[site.at] + step.y * (ahead(site.at + site.after.y) - centre);
    const float z = dual.z.data[site.at] + step.z * (ahead(site.at + site.after.z) - centre);
    const float shrink = 1 / sqrtf(larger(x * x + y * y + z * z, 1.0F));
    return {x * shrink, y * shrink, z * shrink};
  }
};

struct PrimalDescent {
  const float* latest;
  const float* input;
  ConstVectorField dual;
  PerAxis<float> weight;  // weight / h
  float share;            // tau / (1 + tau)

  VOXMILL_SHARED float operator()(const Site& site) const {
    // Nothing comes in before the first voxel, and at the last the dual field is always zero.
    const auto outflow = [&](const ConstField& component, Index back) {
      return component.data[site.at] - (back != 0 ? 1.0F : 0.0F) * component.data[site.at + back];
    };
    const float divergence = weight.x * outflow(dual.x, site.before.x) +
                             weight.y * outflow(dual.y, site.before.y) +
                             weight.z * outflow(dual.z, site.before.z);
    return latest[site.at] + share * (input[site.at] - latest[site.at] + divergence);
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
  const float* values;
  PerAxis<float> scale;  // 1 / (2 h)

  VOXMILL_SHARED Vector3 operator()(const Site& site) const {
    const float* v = values + site.at;
    return {scale.x * (v[site.after.x] - v[site.before.x]),
            scale.y * (v[site.after.y] - v[site.before.y]),
            scale.z * (v[site.after.z] - v[site.before.z])};
  }
};

// A step of gradient vector flow (Xu and Prince 1998). The pull towards the gradient is taken at
// the end of the step, so that however strong an edge is, it cannot overshoot.
struct FlowStep {
  ConstVectorField flow;
  CentralGradient gradient;
  PerAxis<float> spread;  // mu dt / h^2
  float stiffness;        // times the gradient, the root of the pull in one step

  VOXMILL_SHARED Vector3 operator()(const Site& site) const {
    const Vector3 slope = gradient(site);
    const Vector3 pull{stiffness * slope.x, stiffness * slope.y, stiffness * slope.z};
    const float kept = 1 / (1 + pull.x * pull.x + pull.y * pull.y + pull.z * pull.z);
    const auto next = [&](const ConstField& component, float target) {
      const float* v = component.data + site.at;
      const auto along = [&](int axis) {
        return spread[axis] * ((v[site.before[axis]] - *v) + (v[site.after[axis]] - *v));
      };
      return target + kept * (*v - target + (along(0) + along(1) + along(2)));
    };
    return {next(flow.x, slope.x), next(flow.y, slope.y), next(flow.z, slope.z)};
  }
};

}  // namespace voxmill::internal::kernels
