#include "ops/convolution/evaluation.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "backend/convolver.hpp"
#include "backend/marching_filter.hpp"

namespace voxmill::internal::ops {
namespace {

// Calls visit(position, weight) for the whole kernel.
template <class Visit>
void for_each_weight(ConstStridedView kernel, const Visit& visit) {
  const Extent size = kernel.extent;
  std::vector<double> plane(static_cast<std::size_t>(size.y * size.x));
  const auto copy = StridedView::dense(reinterpret_cast<std::byte*>(plane.data()), DType::float64,
                                       {1, size.y, size.x});
  for (Index z = 0; z < size.z; ++z) {
    copy_converting(kernel.crop({{z, 0, 0}, copy.extent}), copy);
    for (Index y = 0; y < size.y; ++y) {
      for (Index x = 0; x < size.x; ++x) visit(Point{z, y, x}, plane[y * size.x + x]);
    }
  }
}

// Rough times for one voxel, relative to an FFT convolution on the same device.
struct Costs {
  double extending;
  double direct_tap;
  double separable_pass;
  double separable_tap;
};

constexpr Costs cpu_costs{0.25, 0.015, 0.05, 0.005};
constexpr Costs gpu_costs{0.25, 0.02, 0.1, 0.004};
constexpr Costs marching_costs{0.15, 0.0035, 0.1, 0.004};

}  // namespace

std::optional<SeparableKernel> factors_of(ConstStridedView kernel) {
  Weight peak{{}, 0};
  for_each_weight(kernel, [&](Point p, double weight) {
    if (std::abs(weight) > std::abs(peak.value)) peak = {p, weight};
  });
  if (peak.value == 0) return SeparableKernel{{1}, {1}, {0}};
  // The lines through the peak. The last to be applied carries the scale.
  SeparableKernel lines;
  double scale = peak.value;
  for (int axis = 2; axis >= 0; --axis) {
    double magnitude = 0;
    Point p = peak.position;
    for (p[axis] = 0; p[axis] < kernel.extent[axis]; ++p[axis])
      magnitude += std::abs(lines[axis].emplace_back(value_at(kernel, p) / peak.value));
    for (double& weight : lines[axis]) weight /= magnitude;
    scale *= magnitude;
  }
  const int last = kernel.extent.z > 1 ? 0 : 1 + static_cast<int>(kernel.extent.y == 1);
  for (double& weight : lines[last]) weight *= scale;
  double error = 0;
  for_each_weight(kernel, [&](Point p, double weight) {
    error += std::abs(weight - lines.z[p.z] * lines.y[p.y] * lines.x[p.x]);
  });
  if (error > 4e-7 * std::abs(scale)) return std::nullopt;
  return lines;
}

bool is_separable(const Volume& kernel) {
  for (Index c = 0; c < kernel.shape().c; ++c) {
    if (!factors_of(kernel.view(0, c))) return false;
  }
  return true;
}

std::vector<Weight> nonzero_weights(ConstStridedView kernel) {
  std::vector<Weight> weights;
  for_each_weight(kernel, [&](Point p, double weight) {
    if (weight != 0) weights.push_back({p, weight});
  });
  return weights;
}

Evaluation cheapest_evaluation(const Volume& kernel, Extent image, Boundary boundary,
                               DeviceKind device) {
  const Extent size = kernel.extent();
  const bool marches = repays_compiling(image) &&
                       WindowJob::over_box(Gathering::dense, size, boundary).can_march(image);
  const Costs& on_gpu = marches ? marching_costs : gpu_costs;
  const Costs& costs = device == DeviceKind::cpu ? cpu_costs : on_gpu;
  const Extent grid = ConvolutionGrid::around(image, size, boundary).size;
  double taps = 0;
  for (Index c = 0; c < kernel.shape().c; ++c)
    for_each_weight(kernel.view(0, c), [&](Point, double weight) { taps += weight != 0 ? 1 : 0; });

  double fft = 1;
  double direct = costs.extending;
  double separable = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const auto length = static_cast<double>(image[axis]);
    const auto side = static_cast<double>(size[axis]);
    fft *= static_cast<double>(grid[axis]) / length;
    direct *= (length + side - 1) / length;
    if (side > 1)
      separable += costs.separable_pass + costs.separable_tap * std::min(side, 2 * length);
  }
  direct += costs.direct_tap * taps / static_cast<double>(kernel.shape().c);
  if (separable < std::min(direct, fft) && is_separable(kernel)) return Evaluation::separable;
  return direct < fft ? Evaluation::direct : Evaluation::fft;
}

}  // namespace voxmill::internal::ops
