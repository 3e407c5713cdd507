#include "ops/rules/poisson.hpp"

#include <numbers>

#include "backend/field_tools.hpp"
#include "backend/loops.hpp"
#include "kernels/rule_terms.hpp"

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

bool is_fast(Extent period) {
  return is_fast_length(period.z) && is_fast_length(period.y) && is_fast_length(period.x);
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
    : device_(convolvers.device()), boundary_(boundary) {
  const ConvolutionGrid grid = period_of(extent, boundary);
  gains_ = gains_for(device_, grid.size, spacing);
  if (is_fast(grid.size)) {
    convolver_ = &convolvers.on(grid);
    spectrum_ = convolver_->make_spectrum();
    generate(device_, spectrum_.field(), InverseLaplacian{gains_});
  } else {
    dft_ = std::make_unique<AnySizeDft>(device_, grid.size);
    periodic_ = device_.allocate(grid.size);
  }
}

Bytes PoissonSolver::memory(Extent extent, Boundary boundary) {
  const Extent period = period_of(extent, boundary).size;
  return float_volumes(period, is_fast(period) ? 2 : 5);
}

void PoissonSolver::solve(ConstField source, Field target) {
  if (convolver_ != nullptr) {
    convolver_->convolve(source, spectrum_, Direction::forward, target);
    return;
  }
  // The Hartley transform is real, and its own inverse.
  const Field periodic = periodic_;
  const float scale = 1 / static_cast<float>(periodic.extent.count());
  generate(device_, periodic, Continued{source, boundary_});
  generate(device_, periodic, Hartley{dft_->transform(periodic), scale, {gains_}});
  generate(device_, target, Hartley{dft_->transform(periodic), 1, {}});
}

}  // namespace voxmill::internal::ops
