#pragma once

#include "reference/grid.hpp"

namespace reference {

// |DFT|^2 over the number of voxels, with frequency 0 at index n / 2.
Grid power_spectrum(const Grid& image);

// The minimiser of |u - image|^2 / 2 + weight * TV(u), by projected ascent of the dual problem.
Grid total_variation(const Grid& image, double weight, Real3 spacing, int iterations);

// The steady state of Xu and Prince's explicit scheme: x, y and z, for an edge map from 0 to 1.
Grids gradient_vector_flow(const Grid& edges, double mu, Real3 spacing, int iterations);

// The B-spline of degree 0, 1 or 3 through the reflected image; `fill` beyond its outer faces.
Grid resample(const Grid& image, Int3 size, const std::function<Real3(Int3)>& position, int degree,
              double fill = 0);

}  // namespace reference
