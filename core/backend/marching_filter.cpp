#include "backend/marching_filter.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <span>

#include "backend/median_networks.hpp"
#include "build_options.hpp"
#include "kernels/stencil.hpp"
#if VOXMILL_CUDA
#include "backend/cuda/cuda_device.hpp"
#endif

namespace voxmill::internal::backend {
namespace {

// What a thread can hold in registers.
constexpr Index largest_slab = 64;
constexpr int most_partial_results = 76;

Extent sides_of(const PerAxis<AxisTaps>& term) {
  return {term.z.count(), term.y.count(), term.x.count()};
}

// A median of one plane slides along y, which then stands for z.
bool is_turned(Extent window) { return window.z == 1; }

Extent as_marched(Extent window) {
  return is_turned(window) ? Extent(window.y, 1, window.x) : window;
}

// Also puts the weights where the plan has them.
PlaneMarch plan_of(const WindowJob& job, std::span<float> weights) {
  PlaneMarch plan{.kind = job.kind, .term_count = static_cast<int>(job.terms.size())};
  for (int axis = 0; axis < 3; ++axis) {
    std::vector<AxisTaps> lines;
    for (int term = 0; term < plan.term_count; ++term) {
      const AxisTaps& taps = job.terms[term][axis];
      const auto line = static_cast<int>(std::ranges::find(lines, taps) - lines.begin());
      if (line == std::ssize(lines)) lines.push_back(taps);
      plan.terms[term][axis] = line;
      plan.lines[axis][line] = {static_cast<int>(taps.first), static_cast<int>(taps.count())};
      std::ranges::copy(taps.weights, weights.begin() + PlaneMarch::weights_of(axis, line));
    }
  }
  std::ranges::copy(job.weights, weights.begin());
  const int sets = job.kind == Gathering::length ? plan.term_count : 1;
  using Share = std::pair<int, int>;
  for (const Share& share : job.kind == Gathering::dense
                                ? std::vector<Share>{{2, 4}, {1, 4}}
                                : std::vector<Share>{{4, 2}, {4, 1}, {2, 1}}) {
    std::tie(plan.rows, plan.columns) = share;
    const bool is_long = job.kind == Gathering::dense && std::ssize(job.weights) > 150;
    if (plan.rows * plan.columns * sets * plan.side(0) <= most_partial_results && !is_long &&
        bytes_of<float> * plan.shared_floats() < Bytes(47 << 10))
      break;
  }
  return plan;
}

std::string median_source(Extent window, Boundary boundary) {
  const auto [depth, rows, columns] = as_marched(window);
  return fmt::format(R"(#include "backend/cuda/jit/median_march.cuh"
using namespace voxmill::internal::backend::jit;
using namespace voxmill::internal::kernels;
namespace voxmill::internal::kernels {{
{}}}
extern "C" __global__ void __launch_bounds__(128) kernel(const __grid_constant__ March march) {{
Column<{}, {}, {}> column(march);
if (column.count > 0) march_median<{}>(column);
}}
)",
                     median_networks(depth, rows * columns), rows, columns,
                     boundary == Boundary::zero, depth);
}

std::string plane_source(const WindowJob& job) {
  std::array<float, most_marched> unused{};
  const PlaneMarch plan = plan_of(job, unused);
  std::vector<int> numbers;
  for (const auto& axis : plan.lines) {
    for (const auto [first, count] : axis) numbers.insert(numbers.end(), {first, count});
  }
  numbers.push_back(plan.term_count);
  for (const auto& term : plan.terms)
    numbers.insert(numbers.end(), std::begin(term), std::end(term));
  std::string used;
  for (const float weight : job.weights) used += weight != 0 ? '1' : '0';
  const int sets = job.kind == Gathering::length ? plan.term_count : 1;
  return fmt::format(R"(#include "backend/cuda/jit/plane_march.cuh"
using namespace voxmill::internal::backend::jit;
using namespace voxmill::internal::kernels;
extern "C" __global__ void __launch_bounds__({}, {}) kernel(const __grid_constant__ March march) {{
march_planes<PlaneMarch{{Gathering({}), {}, {}, {}}}>(march, "{}");
}}
)",
                     plan.threads, 2 * sets * plan.side(0) > most_partial_results ? 1 : 2,
                     static_cast<int>(job.kind), fmt::join(numbers, ", "), plan.rows, plan.columns,
                     used);
}

#if VOXMILL_CUDA
class OnGpu final : public MarchingFilter {
 public:
  OnGpu(cuda::CudaDevice& gpu, const WindowJob& job)
      : gpu_(gpu), march_{.boundary = job.boundary, .alarm = &gpu.alarm()} {
    // A larger median takes several seconds to compile.
    constexpr Index largest_quick_median = 150;
    const Extent window = sides_of(job.terms.at(0));
    const bool is_median = job.kind == Gathering::median;
    const bool is_slow = is_median && window.count() > largest_quick_median;
    const Index taps =
        job.kind >= Gathering::dense ? window.count() : window.z + window.y + window.x;
    work_per_voxel_ = (is_median ? 12 : 2) * static_cast<double>(taps * std::ssize(job.terms));
    kernel_ = gpu.faster_kernel(job.kernel_source(), is_slow ? Patience::all : Patience::some);
    if (is_median) {
      is_turned_ = is_turned(window);
      threads_ = is_turned_ ? dim3(128) : dim3(32, 4);
      tile_ = {as_marched(window).z, threads_.y, threads_.x};
    } else {
      const PlaneMarch plan = plan_of(job, march_.weights);
      threads_ = dim3(plan.threads);
      tile_ = {plan.side(0), plan.tile_height(), plan.tile_width()};
    }
  }

  bool is_ready() override { return kernel_.get() != nullptr; }

  void apply(ConstField source, Field target) override {
    auto* const kernel = kernel_.get()->loaded();
    march_.source = is_turned_ ? turned(source) : source;
    march_.target = is_turned_ ? turned(target) : target;
    const Extent extent = march_.source.extent;
    const Index columns = divide_up(extent.x, tile_.x) * divide_up(extent.y, tile_.y);
    if (march_.steps == 0) {
      int resident = 0;
      cuda::check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
                      &resident, static_cast<const void*>(kernel),
                      static_cast<int>(threads_.x * threads_.y), 0),
                  "starting a filter");
      march_.steps = static_cast<int>(
          stretch_for(extent.z, columns, tile_.z, Index{resident} * gpu_.multiprocessors()));
    }
    void* argument = &march_;
    gpu_.launch_in_parts(
        columns * divide_up(extent.z, march_.steps),
        work_per_voxel_ * static_cast<double>(extent.count()), [&](unsigned first, unsigned count) {
          march_.first_block = first;
          cuda::check(cudaLaunchKernel(kernel, count, threads_, &argument, 0, gpu_.stream()),
                      "starting a filter");
        });
  }

 private:
  cuda::CudaDevice& gpu_;
  jit::FasterKernel kernel_;
  March march_;
  dim3 threads_;
  Extent tile_;  // of a block, with the depth of the window
  double work_per_voxel_;
  bool is_turned_ = false;
};
#endif

}  // namespace

Index stretch_for(Index length, Index columns, Index warm_up, Index resident) {
  const auto cost = [&](Index parts) {
    return divide_up(columns * parts, resident) * (divide_up(length, parts) + warm_up + 4);
  };
  Index best = 1;
  for (Index parts = 2; parts <= std::min<Index>(length, 256); ++parts) {
    if (cost(parts) < cost(best)) best = parts;
  }
  return divide_up(length, best);
}

WindowJob WindowJob::over_box(Gathering kind, Extent sides, Boundary boundary) {
  return {
      kind, {{AxisTaps::box(sides.z), AxisTaps::box(sides.y), AxisTaps::box(sides.x)}}, boundary};
}

bool WindowJob::can_march(Extent extent) const {
  if (!has_small_planes(extent)) return false;
  const Extent window = sides_of(terms.at(0));
  if (kind >= Gathering::dense && window.count() > most_marched) return false;
  if (kind == Gathering::median) {
    const auto [depth, rows, columns] = as_marched(window);
    return rows * columns <= largest_slab && depth % 2 == 1 && depth < 96;
  }
  return std::ranges::all_of(terms, [](const PerAxis<AxisTaps>& term) {
    const Extent sides = sides_of(term);
    return std::max({sides.z, sides.y, sides.x}) <= widest_plane_march;
  });
}

std::string WindowJob::kernel_source() const {
  return kind == Gathering::median ? median_source(sides_of(terms.at(0)), boundary)
                                   : plane_source(*this);
}

std::unique_ptr<MarchingFilter> MarchingFilter::make([[maybe_unused]] Device& device,
                                                     [[maybe_unused]] Extent extent,
                                                     [[maybe_unused]] const WindowJob& job) {
#if VOXMILL_CUDA
  if (device.info().kind == DeviceKind::cuda && job.can_march(extent) &&
      cuda::CudaDevice::from(device).compiles_for(extent))
    return std::make_unique<OnGpu>(cuda::CudaDevice::from(device), job);
#endif
  return nullptr;
}

}  // namespace voxmill::internal::backend
