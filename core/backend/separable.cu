#include <algorithm>

#include "backend/cuda/cuda_device.hpp"
#include "backend/cuda/line_kernel.cuh"
#include "backend/cuda/sweep_kernel.cuh"
#include "backend/field_tools.hpp"
#include "backend/separable.hpp"

namespace voxmill::internal::backend {
namespace {

using cuda::most_sweep_taps;

// A pass over memory goes along one axis, or is a sweep along x and y together.
constexpr int sweep_pass = 3;

// A term that is joined to others ends along y or z, where the kernel can do that.
std::vector<int> passes_of(const WindowJob& job, std::size_t number) {
  const PerAxis<AxisTaps>& term = job.terms[number];
  std::vector<int> passes;
  for (int axis = 2; axis >= 0; --axis) {
    if (!term[axis].is_identity()) passes.push_back(axis);
  }
  if (!is_extreme(job.kind) && !term.x.is_identity() && !term.y.is_identity() &&
      std::max(term.x.count(), term.y.count()) <= most_sweep_taps &&
      (number == 0 || !term.z.is_identity())) {
    passes.erase(passes.begin());
    passes[0] = sweep_pass;
  }
  if (passes.empty() || (number > 0 && passes.back() == 2)) passes.push_back(1);
  return passes;
}

// The taps at the end of `length` weights.
cuda::SweepTaps padded(const AxisTaps& taps, int length) {
  const int zeros = length - static_cast<int>(taps.count());
  cuda::SweepTaps all{taps.first - zeros, zeros, length};
  std::ranges::copy(taps.weights, all.weights + zeros);
  return all;
}

// With the shortest kernel that holds the taps.
template <int Taps = 9>
void run_sweep(cuda::CudaDevice& gpu, const PerAxis<AxisTaps>& term, cuda::Sweep sweep) {
  if constexpr (Taps < most_sweep_taps) {
    if (std::max(term.x.count(), term.y.count()) > Taps) {
      run_sweep<Taps + 8>(gpu, term, sweep);
      return;
    }
  }
  const auto kernel = cuda::sweep_kernel<Taps, Taps>;
  int resident = 0;
  cuda::check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, 32, 0),
              "starting a filter");
  const Extent extent = sweep.target.extent;
  const Index height = stretch_for(extent.y, extent.z * divide_up(extent.x, cuda::sweep_width),
                                   term.y.count(), Index{resident} * gpu.multiprocessors());
  const cuda::Tiling tiling(extent, {1, height, cuda::sweep_width});
  sweep.along_x = padded(term.x, Taps);
  sweep.along_y = padded(term.y, Taps);
  kernel<<<tiling.blocks, 32, 0, gpu.stream()>>>(tiling, sweep);
}

template <bool AlongX>
auto line_kernel_for(Gathering kind) {
  using enum Gathering;
  if (kind == minimum) return cuda::line_kernel<AlongX, minimum>;
  return kind == maximum ? cuda::line_kernel<AlongX, maximum> : cuda::line_kernel<AlongX, sum>;
}

void run_lines(cuda::CudaDevice& gpu, Gathering kind, int axis, cuda::LinePass pass) {
  if (axis == 0) {
    pass.source = turned(pass.source);
    pass.target = turned(pass.target);
  }
  const auto kernel = axis == 2 ? line_kernel_for<true>(kind) : line_kernel_for<false>(kind);
  const cuda::Tiling tiling(pass.source.extent,
                            axis == 2 ? Extent(1, cuda::lines_per_block, cuda::line_stretch)
                                      : Extent(1, cuda::line_stretch, cuda::lines_per_block));
  const double work = 2.0 * pass.count * tiling.blocks * cuda::lines_per_block * cuda::line_stretch;
  gpu.launch_in_parts(tiling.blocks, work, [&](unsigned first, unsigned count) {
    kernel<<<count, cuda::line_threads, 0, gpu.stream()>>>(tiling.from(first), pass);
  });
}

}  // namespace

void SeparableFilter::prepare_gpu(Extent extent) {
  marching_ = MarchingFilter::make(*device_, extent, job_);
  if (marching_ && marching_->is_ready()) return;
  Index longest = 0;
  for (std::size_t number = 0; number < job_.terms.size(); ++number) {
    // The first term can also go through the target.
    const std::size_t between = passes_of(job_, number).size() - 1;
    for (std::size_t i = 0; i < std::min<std::size_t>(between, number == 0 ? 1 : 2); ++i) {
      if (!scratch_->at(i)) scratch_->at(i) = device_->allocate(extent);
    }
    for (int axis = 0; axis < 3; ++axis)
      longest = std::max(longest, job_.terms[number][axis].count());
  }
  const Extent rows(std::ssize(job_.terms), 3, longest);
  std::vector<float> weights(static_cast<std::size_t>(rows.count()));
  for (Index row = 0; row < rows.rows(); ++row) {
    std::ranges::copy(job_.terms[row / 3][static_cast<int>(row % 3)].weights,
                      weights.begin() + row * longest);
  }
  weights_ =
      uploaded(*device_, ConstStridedView::dense(reinterpret_cast<const std::byte*>(weights.data()),
                                                 DType::float32, rows));
}

void SeparableFilter::apply_on_gpu(ConstField source, Field target) {
  if (marching_ && marching_->is_ready()) {
    marching_->apply(source, target);
    return;
  }
  cuda::CudaDevice& gpu = cuda::CudaDevice::from(*device_);
  const auto joining =
      job_.kind == Gathering::length ? cuda::Joining::hypotenuse : cuda::Joining::add;
  for (std::size_t number = 0; number < job_.terms.size(); ++number) {
    const PerAxis<AxisTaps>& term = job_.terms[number];
    const std::vector<int> passes = passes_of(job_, number);
    ConstField from = source;
    for (std::size_t left = passes.size(); const int axis : passes) {
      --left;
      const bool into_target = left == 0 || (left == 2 && number == 0);
      const Field to = into_target ? target : scratch_->at(left - 1).field();
      if (axis == sweep_pass) {
        run_sweep(gpu, term,
                  {.source = from, .target = to, .boundary = job_.boundary, .alarm = &gpu.alarm()});
      } else {
        run_lines(
            gpu, job_.kind, axis,
            {from, to, job_.boundary, left == 0 && number > 0 ? joining : cuda::Joining::replace,
             static_cast<int>(term[axis].first), static_cast<int>(term[axis].count()),
             weights_.field().row(static_cast<Index>(number), axis), &gpu.alarm()});
      }
      cuda::check(cudaGetLastError(), "starting a filter");
      from = to;
    }
  }
}

}  // namespace voxmill::internal::backend
