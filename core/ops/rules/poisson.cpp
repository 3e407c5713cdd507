#include "ops/rules/poisson.hpp"

#include <numbers>

#include "backend/field_tools.hpp"
#include "backend/loops.hpp"
#include "kernels/rule_terms.hpp"
#include "ops/convolution/scaling.hpp"

namespace voxmill::internal::ops {
namespace {

ConvolutionGrid period_of(Extent extent, Boundary boundary) {
  ConvolutionGrid grid{extent, boundary, {}};
  for (int axis = 0; axis < 3; ++axis) {
    // No grid has rows of one voxel.
    if (extent[axis] == 1 ? axis < 2 : boundary == Boundary::wrap) continue;
    grid.size[axis] *= 2;
    grid.margin[axis] = divide_up(extent[axis], 2);
  }
  return grid;
}

Buffer gains_for(Device& device, Extent period, int spacing) {
  const Extent table(1, 3, std::max({period.z, period.y, period.x}));
  std::vector<double> gains(static_cast<std::size_t>(table.count()));
  for (int axis = 0; axis < 3; ++axis) {
    for (Index k = 0; k < period[axis]; ++k) {
      const double turns =
          static_cast<double>(k * spacing % period[axis]) / static_cast<double>(period[axis]);
      gains[axis * table.x + k] = std::pow(2 * std::sin(std::numbers::pi * turns) / spacing, 2);
    }
  }
  return uploaded(device, ConstStridedView::dense(reinterpret_cast<const std::byte*>(gains.data()),
                                                  DType::float64, table));
}

}  // namespace

PoissonSolver::PoissonSolver(Convolvers& convolvers, Extent extent, Boundary boundary, int spacing)
    : device_(convolvers.device()),
      convolver_(convolvers.on(period_of(extent, boundary))),
      spectrum_(convolver_.make_spectrum()) {
  const Buffer gains = gains_for(convolvers.device(), convolver_.grid().size, spacing);
  generate(convolvers.device(), spectrum_.field(), InverseLaplacian{gains});
}

Bytes PoissonSolver::memory(Extent extent, Boundary boundary) {
  return float_volumes(period_of(extent, boundary).size, 2);
}

void PoissonSolver::solve(ConstField source, Field target) {
  filter_at_safe_scale(device_, source, target, [this](ConstField in, Field out) {
    convolver_.convolve(in, spectrum_, Direction::forward, out);
  });
}

}  // namespace voxmill::internal::ops
