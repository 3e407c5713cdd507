#pragma once

#include "kernels/complex.hpp"
#include "kernels/matching.hpp"

// Displacements at a grid of nodes. The parts of a vector or a matrix are stacked along z in one
// field, in the order that Pull has.

namespace voxmill::internal::kernels {

// Adds up the pulls of the samples that lie nearest to each node, for displacements in lengths.
struct GatherPulls {
  Pulls pulls;
  PerAxis<float> samples_per_node;
  PerAxis<float> samples_per_length;
  float weight;
  ConstField trust;
  Field forces;
  Field stiffnesses;

  Index voxels() const { return 8 * pulls.fixed.extent.count() / trust.extent.count() + 1; }
  VOXMILL_SHARED void operator()(Index index) const {
    const Extent nodes = trust.extent;
    const Point node{index / nodes.x / nodes.y, index / nodes.x % nodes.y, index % nodes.x};
    const auto edge = [&](int axis, float side) {
      const float at = (static_cast<float>(node[axis]) + side) * samples_per_node[axis];
      return clamped<Index>(static_cast<Index>(ceilf(at)), 0, pulls.fixed.extent[axis]);
    };
    const Point first{edge(0, -0.5F), edge(1, -0.5F), edge(2, -0.5F)};
    const Point end{edge(0, 0.5F), edge(1, 0.5F), edge(2, 0.5F)};
    Pull sum{};
    for (Index z = first.z; z < end.z; ++z) {
      for (Index y = first.y; y < end.y; ++y) {
        for (Index x = first.x; x < end.x; ++x) {
          const Pull pull = pulls({z, y, x});
          for (int k = 0; k < 3; ++k) sum.force[k] += pull.force[k];
          for (int k = 0; k < 6; ++k) sum.stiffness[k] += pull.stiffness[k];
        }
      }
    }
    const auto part = [&](int k) { return Point{k * nodes.z + node.z, node.y, node.x}; };
    VOXMILL_UNROLLED
    for (int i = 0; i < 3; ++i) {
      const float scale = weight * trust[node] * samples_per_length[i];
      forces[part(i)] = scale * sum.force[i];
      for (int j = 0, k = i * (i + 1) / 2; j <= i; ++j, ++k)
        stiffnesses[part(k)] = scale * samples_per_length[j] * sum.stiffness[k];
    }
  }
};

// The spectrum of the displacements' prior covariance: Gaussians of widths that halve.
struct PriorSpectrum {
  static constexpr int batch = 1;
  static constexpr int scales = 3;

  Extent grid;
  // Of the widest, in radians for each index of frequency.
  PerAxis<float> width;
  float heights[scales];

  VOXMILL_SHARED Complex operator()(Point p) const {
    float exponent = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const float angle = static_cast<float>(smaller(p[axis], grid[axis] - p[axis])) * width[axis];
      exponent -= angle * angle / 2;
    }
    float sum = 0;
    for (const float height : heights) {
      sum += height * expf(exponent);
      exponent /= 4;
    }
    return {sum, 0};
  }
};

struct PlusMultiple {
  ConstField base;
  ConstField other;
  float times;

  VOXMILL_SHARED float operator()(Point p) const { return base[p] + times * other[p]; }
};

// stiffness * direction + prior
struct Resistance {
  ConstField stiffnesses;
  ConstField direction;
  ConstField prior;

  VOXMILL_SHARED float operator()(Point p) const {
    const Index depth = direction.extent.z / 3;
    const Index i = (p.z >= depth ? 1 : 0) + (p.z >= 2 * depth ? 1 : 0);
    const auto at = [&](Index part) { return Point{p.z + (part - i) * depth, p.y, p.x}; };
    float sum = prior[p];
    for (Index j = 0; j < 3; ++j) {
      const Index row = larger(i, j);
      sum += stiffnesses[at(row * (row + 1) / 2 + smaller(i, j))] * direction[at(j)];
    }
    return sum;
  }
};

struct InnerProduct {
  struct Result {
    double sum = 0;
    VOXMILL_SHARED void merge(const Result& other) { sum += other.sum; }
  };

  ConstField a;
  ConstField b;

  VOXMILL_SHARED float operator()(Point p) const { return a[p] * b[p]; }
  static VOXMILL_SHARED void add(float product, Result& total) { total.sum += product; }
};

// The least share of its volume that any of the eight cells around a node keeps at that corner.
struct LeastJacobian {
  static constexpr int batch = 1;

  ConstVectorField shifts;
  PerAxis<float> nodes_per_length;

  VOXMILL_SHARED float operator()(Point p) const {
    const Vector3 own = shifts[p];
    float least = INFINITY;
    for (unsigned corner = 0; corner < 8; ++corner) {
      PerAxis<Vector3> d;
      VOXMILL_UNROLLED
      for (int axis = 0; axis < 3; ++axis) {
        const Index side = (corner >> static_cast<unsigned>(axis) & 1U) != 0 ? 1 : -1;
        Point next = p;
        next[axis] += p[axis] + side < 0 || p[axis] + side >= shifts.x.extent[axis] ? -side : side;
        next[axis] = clamped<Index>(next[axis], 0, shifts.x.extent[axis] - 1);
        const float scale = static_cast<float>(next[axis] - p[axis]) * nodes_per_length[axis];
        const Vector3 other = shifts[next];
        d[axis] = {(other.x - own.x) * scale, (other.y - own.y) * scale, (other.z - own.z) * scale};
      }
      d.x.x += 1;
      d.y.y += 1;
      d.z.z += 1;
      least = smaller(least, d.x.x * (d.y.y * d.z.z - d.y.z * d.z.y) -
                                 d.x.y * (d.y.x * d.z.z - d.y.z * d.z.x) +
                                 d.x.z * (d.y.x * d.z.y - d.y.y * d.z.x));
    }
    return least;
  }
};

// Trusts the samples less near any node that is about to fold, so that the prior smooths it.
struct DistrustFolds {
  static constexpr int batch = 1;
  static constexpr int reach = 2;

  ConstField trust;
  ConstField jacobians;
  float least;

  VOXMILL_SHARED float operator()(Point p) const {
    const auto near = [&](int axis, int step) {
      return clamped<Index>(p[axis] + step, 0, trust.extent[axis] - 1);
    };
    for (int z = -reach; z <= reach; ++z) {
      for (int y = -reach; y <= reach; ++y) {
        for (int x = -reach; x <= reach; ++x) {
          if (jacobians[{near(0, z), near(1, y), near(2, x)}] < least) return trust[p] / 8;
        }
      }
    }
    return trust[p];
  }
};

}  // namespace voxmill::internal::kernels
