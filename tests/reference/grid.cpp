#include "reference/grid.hpp"

#include <cmath>
#include <limits>
#include <numeric>
#include <random>

namespace reference {

Int fold(Int i, Int length, const std::string& boundary) {
  while (i < 0 || i >= length) {
    if (boundary == "zero") return -1;
    if (boundary == "nearest" || length == 1) return i < 0 ? 0 : length - 1;
    if (boundary == "wrap") {
      i += i < 0 ? length : -length;
    } else if (boundary == "reflect") {
      i = i < 0 ? -1 - i : 2 * length - 1 - i;
    } else {
      i = i < 0 ? -i : 2 * length - 2 - i;
    }
  }
  return i;
}

double Grid::extended(Int3 p, const std::string& boundary) const {
  for (int axis = 0; axis < 3; ++axis) {
    p[axis] = fold(p[axis], size[axis], boundary);
    if (p[axis] < 0) return 0;
  }
  return (*this)[p];
}

double Grid::sum() const { return std::accumulate(values.begin(), values.end(), 0.0); }

Grid tabulate(Int3 size, const std::function<double(Int3)>& value) {
  Grid grid(size);
  for (Int z = 0; z < size[0]; ++z) {
    for (Int y = 0; y < size[1]; ++y) {
      for (Int x = 0; x < size[2]; ++x) grid[{z, y, x}] = value({z, y, x});
    }
  }
  return grid;
}

Grid random_grid(Int3 size, unsigned seed, double low, double high) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<float> uniform(static_cast<float>(low), static_cast<float>(high));
  return tabulate(size, [&](Int3) { return uniform(random); });
}

Grid line(int axis, const std::vector<double>& values) {
  Int3 size{1, 1, 1};
  size.at(axis) = std::ssize(values);
  Grid grid(size);
  grid.values = values;
  return grid;
}

double relative_l2(const Grids& found, const Grids& expected) {
  constexpr double mismatch = std::numeric_limits<double>::infinity();
  if (found.size() != expected.size()) return mismatch;
  double error = 0;
  double norm = 0;
  for (std::size_t c = 0; c < found.size(); ++c) {
    if (found[c].size != expected[c].size) return mismatch;
    for (std::size_t i = 0; i < found[c].values.size(); ++i) {
      error += std::pow(found[c].values[i] - expected[c].values[i], 2);
      norm += std::pow(expected[c].values[i], 2);
    }
  }
  return error == 0 ? 0 : std::sqrt(error / norm);
}

}  // namespace reference
