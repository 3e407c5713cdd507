#include "reference/transport.hpp"

#include <algorithm>
#include <cmath>

namespace reference {
namespace {

double trilinear(const Grid& grid, Real3 position) {
  double sum = 0;
  for (int corner = 0; corner < 8; ++corner) {
    Int3 p{};
    double weight = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const double inside =
          std::clamp(position[axis], 0.0, static_cast<double>(grid.size[axis] - 1));
      p[axis] = static_cast<Int>(inside) + (corner >> axis & 1);
      weight *= 1 - std::abs(inside - static_cast<double>(p[axis]));
    }
    sum += weight * grid.extended(p, "nearest");
  }
  return sum;
}

}  // namespace

Grid diffuse(Grid u, Real3 h, double dt, double kappa, int iterations) {
  for (int i = 0; i < iterations; ++i) {
    u = tabulate(u.size, [&](Int3 p) {
      double flux = 0;
      for (int face = 0; face < 6; ++face) {
        const int axis = face / 2;
        Int3 q = p;
        q[axis] += face % 2 * 2 - 1;
        if (q[axis] < 0 || q[axis] >= u.size[axis]) continue;
        const double d = u[q] - u[p];
        flux += d / (h[axis] * h[axis]) / (1 + std::pow(d / (h[axis] * kappa), 2));
      }
      return u[p] + dt * flux;
    });
  }
  return u;
}

Grids advect(Grids fields, const Grids& velocity, double dt, int iterations) {
  for (int i = 0; i < iterations; ++i) {
    const Grids flow = velocity.empty() ? fields : velocity;
    for (Grid& field : fields) {
      field = tabulate(field.size, [&](Int3 p) {
        Real3 from{};
        for (int axis = 0; axis < 3; ++axis)
          from[axis] = static_cast<double>(p[axis]) - dt * flow[2 - axis][p];
        return trilinear(field, from);
      });
    }
  }
  return fields;
}

}  // namespace reference
