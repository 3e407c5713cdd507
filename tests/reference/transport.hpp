#pragma once

#include "reference/grid.hpp"

namespace reference {

// An infinite `kappa` gives the heat equation.
Grid diffuse(Grid u, Real3 h, double dt, double kappa, int iterations);

// `velocity` holds the x, y and z components. If it is empty, `fields` carry themselves.
Grids advect(Grids fields, const Grids& velocity, double dt, int iterations);

}  // namespace reference
