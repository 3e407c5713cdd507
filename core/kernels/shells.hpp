#pragma once

#include "kernels/complex.hpp"
#include "kernels/field.hpp"

// Shells of equal frequency, in a spectrum that lacks the negative x frequencies.

namespace voxmill::internal::kernels {

struct Shells {
  Extent grid;
  // How many shells one index spans. With 0 along z, they are rings in each plane.
  PerAxis<double> step;
  Index count;

  VOXMILL_SHARED double squared(int axis, Index index) const {
    const double radius = static_cast<double>(smaller(index, grid[axis] - index)) * step[axis];
    return radius * radius;
  }
  VOXMILL_SHARED double radius(Point p) const {
    return sqrt(squared(0, p.z) + squared(1, p.y) + squared(2, p.x));
  }
};

struct ShellSums {
  double count;
  double cross;
  double powers[2];

  VOXMILL_SHARED void merge(const ShellSums& other) {
    count += other.count;
    cross += other.cross;
    for (int i = 0; i < 2; ++i) powers[i] += other.powers[i];
  }
};

// A thread goes round one shell within one plane.
struct SumShells {
  Shells shells;
  FieldOf<const Complex> spectra[2];
  ShellSums* sums;

  Index voxels() const { return 4 * shells.grid.y; }
  VOXMILL_SHARED void operator()(Index number) const {
    const Index z = number / shells.count;
    const auto shell = static_cast<double>(number % shells.count);
    const double inner = shell > 0 ? (shell - 0.5) * (shell - 0.5) : 0;
    const double outer = (shell + 0.5) * (shell + 0.5);
    ShellSums own{};
    for (Index y = 0; y < shells.grid.y; ++y) {
      const double across = shells.squared(0, z) + shells.squared(1, y);
      if (across >= outer) continue;
      const double first =
          shells.step.x > 0 ? sqrt(larger(inner - across, 0.0)) / shells.step.x : 0;
      for (auto x = static_cast<Index>(first); 2 * x <= shells.grid.x; ++x) {
        const double squared = across + shells.squared(2, x);
        if (squared >= outer) break;
        if (squared < inner) continue;
        // Most stand for their opposites too.
        const double times = x == 0 || 2 * x == shells.grid.x ? 1 : 2;
        const auto product = [&](int i, int j) {
          const Complex a = spectra[i][{z, y, x}];
          const Complex b = spectra[j][{z, y, x}];
          return times * (double{a.re} * b.re + double{a.im} * b.im);
        };
        own.merge({times, product(0, 1), {product(0, 0), product(1, 1)}});
      }
    }
    sums[number] = own;
  }
};

// exp(exponent * radius^2), times a weight that is interpolated between the shells.
struct ShellGain {
  static constexpr int batch = 1;

  Shells shells;
  double exponent;
  // The last holds for all beyond.
  const float* weights;

  VOXMILL_SHARED Complex operator()(Point p) const {
    const double radius = shells.radius(p);
    const Index below = smaller(static_cast<Index>(radius), shells.count - 1);
    const auto past = static_cast<float>(radius - static_cast<double>(below));
    const float weight =
        weights[below] + past * (weights[smaller(below + 1, shells.count - 1)] - weights[below]);
    return {weight > 0 ? weight * expf(static_cast<float>(exponent * radius * radius)) : 0, 0};
  }
};

// (first + second) * mask * scale, where the second and the mask may be empty.
struct MaskedSum {
  ConstField first;
  ConstField second;
  ConstField mask;
  float scale;

  VOXMILL_SHARED float operator()(Point p) const {
    const float sum = first[p] * scale + (second.data != nullptr ? second[p] * scale : 0);
    return mask.data != nullptr ? sum * mask[p] : sum;
  }
};

}  // namespace voxmill::internal::kernels
