#include "reference/fields.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

namespace reference {
namespace {

Int3 moved(Int3 p, int axis, Int by) {
  p[axis] += by;
  return p;
}

double neighbour(const Grid& grid, Int3 p, int axis, Int by) {
  p[axis] = std::clamp<Int>(p[axis] + by, 0, grid.size[axis] - 1);
  return grid[p];
}

double b_spline(double distance, int degree) {
  if (degree == 0) return distance >= -0.5 && distance < 0.5 ? 1 : 0;
  const auto ramp = [&](double end) { return std::max(end - std::abs(distance), 0.0); };
  return degree == 1 ? ramp(1) : (std::pow(ramp(2), 3) - 4 * std::pow(ramp(1), 3)) / 6;
}

// Solves (before + 4 c + after) / 6 = image along each axis, by Jacobi's method.
Grid cubic_coefficients(Grid image) {
  for (int axis = 0; axis < 3; ++axis) {
    Grid c = image;
    for (int round = 0; round < 40; ++round) {
      c = tabulate(image.size, [&](Int3 p) {
        return (6 * image[p] - neighbour(c, p, axis, -1) - neighbour(c, p, axis, 1)) / 4;
      });
    }
    image = c;
  }
  return image;
}

}  // namespace

Grid power_spectrum(const Grid& image) {
  const Int3 n = image.size;
  return tabulate(n, [&](Int3 k) {
    std::array<std::vector<std::complex<double>>, 3> waves;
    for (int axis = 0; axis < 3; ++axis) {
      const Int cycles = k[axis] - n[axis] / 2;
      for (Int i = 0; i < n[axis]; ++i) {
        waves[axis].push_back(
            std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(cycles * i) /
                                static_cast<double>(n[axis])));
      }
    }
    std::complex<double> sum;
    auto value = image.values.begin();
    for (const auto z : waves[0]) {
      for (const auto y : waves[1]) {
        for (const auto x : waves[2]) sum += *value++ * z * y * x;
      }
    }
    return std::norm(sum) / static_cast<double>(image.values.size());
  });
}

Grid total_variation(const Grid& image, double weight, Real3 spacing, int iterations) {
  Grids dual(3, Grid(image.size));
  Grid u = image;
  for (int i = 0; i < iterations; ++i) {
    const Grid length = tabulate(image.size, [&](Int3 p) {
      for (int axis = 0; axis < 3; ++axis)
        dual[axis][p] += (neighbour(u, p, axis, 1) - u[p]) / spacing[axis] / (6.5 * weight);
      return std::max(1.0, std::hypot(dual[0][p], dual[1][p], dual[2][p]));
    });
    for (Grid& component : dual)
      component = tabulate(image.size, [&](Int3 p) { return component[p] / length[p]; });
    u = tabulate(image.size, [&](Int3 p) {
      double value = image[p];
      for (int axis = 0; axis < 3; ++axis) {
        const double before = p[axis] > 0 ? dual[axis][moved(p, axis, -1)] : 0;
        value += weight * (dual[axis][p] - before) / spacing[axis];
      }
      return value;
    });
  }
  return u;
}

Grids gradient_vector_flow(const Grid& edges, double mu, Real3 spacing, int iterations) {
  Grids gradient;
  for (int axis = 2; axis >= 0; --axis) {
    gradient.push_back(tabulate(edges.size, [&](Int3 p) {
      return (neighbour(edges, p, axis, 1) - neighbour(edges, p, axis, -1)) / (2 * spacing[axis]);
    }));
  }
  const double dt = 1 / (6 * mu + 1);
  Grids flow = gradient;
  for (int i = 0; i < 3 * iterations; ++i) {
    Grid& v = flow[i % 3];
    v = tabulate(edges.size, [&](Int3 p) {
      double change = 0;
      for (int axis = 0; axis < 3; ++axis) {
        change += mu * (neighbour(v, p, axis, 1) + neighbour(v, p, axis, -1) - 2 * v[p]) /
                  (spacing[axis] * spacing[axis]);
        change -= gradient[axis][p] * gradient[axis][p] * (v[p] - gradient[i % 3][p]);
      }
      return v[p] + dt * change;
    });
  }
  return flow;
}

Grid resample(const Grid& image, Int3 size, const std::function<Real3(Int3)>& position, int degree,
              double fill) {
  const Grid coefficients = degree == 3 ? cubic_coefficients(image) : image;
  return tabulate(size, [&](Int3 p) {
    const Real3 at = position(p);
    for (int axis = 0; axis < 3; ++axis) {
      if (at[axis] < -0.5 || at[axis] > static_cast<double>(image.size[axis]) - 0.5) return fill;
    }
    return tabulate({4, 4, 4},
                    [&](Int3 q) {
                      double weight = 1;
                      for (int axis = 0; axis < 3; ++axis) {
                        q[axis] += static_cast<Int>(std::floor(at[axis])) - 1;
                        weight *= b_spline(at[axis] - static_cast<double>(q[axis]), degree);
                      }
                      return weight == 0 ? 0 : weight * coefficients.extended(q, "reflect");
                    })
        .sum();
  });
}

}  // namespace reference
