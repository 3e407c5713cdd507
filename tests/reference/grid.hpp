#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

// Naive float64 versions of the operations. They include nothing from core/, so that they cannot
// share its mistakes.

namespace reference {

using Int = std::int64_t;
using Int3 = std::array<Int, 3>;      // z, y, x
using Real3 = std::array<double, 3>;  // z, y, x

struct Grid {
  Int3 size{};
  std::vector<double> values;

  Grid() = default;
  explicit Grid(Int3 sides, double value = 0)
      : size(sides), values(sides[0] * sides[1] * sides[2], value) {}

  double& operator[](Int3 p) { return values[(p[0] * size[1] + p[1]) * size[2] + p[2]]; }
  double operator[](Int3 p) const { return values[(p[0] * size[1] + p[1]) * size[2] + p[2]]; }
  // At any position, with a boundary named as in scipy.ndimage, or "zero".
  double extended(Int3 p, const std::string& boundary) const;
  double sum() const;
};

using Grids = std::vector<Grid>;

// The index that stands at position `i` of an axis, or -1 for a zero.
Int fold(Int i, Int length, const std::string& boundary);

Grid tabulate(Int3 size, const std::function<double(Int3)>& value);
// Uniform in [low, high), in values that float32 holds exactly.
Grid random_grid(Int3 size, unsigned seed, double low = 0.1, double high = 1.1);
// `values` along one axis, with the others of length 1.
Grid line(int axis, const std::vector<double>& values);

double relative_l2(const Grids& found, const Grids& expected);

}  // namespace reference
