#include <algorithm>

#include "backend/cuda/cuda_device.hpp"
#include "backend/cuda/sweep_kernel.cuh"
#include "backend/separable.hpp"

namespace voxmill::internal::backend {
namespace {

using cuda::most_sweep_taps;

// Up to `most_sweep_taps` of the taps from `start` on, at the end of `length` weights.
cuda::SweepTaps part_of(const AxisTaps& taps, Index start, int length) {
  const int count = static_cast<int>(std::min<Index>(taps.count() - start, most_sweep_taps));
  cuda::SweepTaps part{taps.first + start - (length - count), length - count, length};
  std::copy_n(taps.weights.begin() + start, count, part.weights + part.begin);
  return part;
}

// Shorter strips fill the GPU more evenly, but each has to warm up.
Index strip_height(Extent extent, Index warm_up, Index resident) {
  const Index strips = extent.z * divide_up(extent.x, cuda::sweep_width);
  const auto cost = [&](Index parts) {
    return divide_up(strips * parts, resident) * (divide_up(extent.y, parts) + warm_up + 4);
  };
  Index best = 1;
  for (Index parts = 2; parts <= std::min<Index>(extent.y, 256); ++parts) {
    if (cost(parts) < cost(best)) best = parts;
  }
  return divide_up(extent.y, best);
}

// Filters along x and y. At most one of the two may have more than `most_sweep_taps`.
struct Stage {
  AxisTaps along_x;
  AxisTaps along_y;
  bool turned;  // so that y stands for z
};

template <int XTaps, int YTaps>
void run_sweeps(cuda::CudaDevice& gpu, const Stage& stage, cuda::Sweep sweep) {
  const auto kernel = cuda::sweep_kernel<XTaps, YTaps>;
  int resident = 0;
  cuda::check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, 32, 0),
              "starting a filter");
  const Extent extent = sweep.target.extent;
  const Index height = strip_height(extent, std::min<Index>(stage.along_y.count(), YTaps),
                                    Index{resident} * gpu.multiprocessors());
  const cuda::Tiling tiling(extent, {1, height, cuda::sweep_width});
  for (Index x = 0; x < stage.along_x.count(); x += most_sweep_taps) {
    for (Index y = 0; y < stage.along_y.count(); y += most_sweep_taps) {
      sweep.along_x = part_of(stage.along_x, x, XTaps);
      sweep.along_y = part_of(stage.along_y, y, YTaps);
      kernel<<<tiling.blocks, 32, 0, gpu.stream()>>>(tiling, sweep);
      cuda::check(cudaGetLastError(), "starting a filter");
      sweep.add = true;
    }
  }
}

// With the shortest kernel that holds the taps.
template <int Taps = 9>
void run_stage(cuda::CudaDevice& gpu, const Stage& stage, const cuda::Sweep& sweep) {
  if constexpr (Taps < most_sweep_taps) {
    if (std::max(stage.along_x.count(), stage.along_y.count()) > Taps) {
      run_stage<Taps + 8>(gpu, stage, sweep);
      return;
    }
  }
  (stage.along_x.count() == 1 ? run_sweeps<1, Taps> : run_sweeps<Taps, Taps>)(gpu, stage, sweep);
}

}  // namespace

void SeparableFilter::apply_on_gpu(ConstField source, Field target) {
  const AxisTaps identity{0, {1}};
  std::vector<Stage> stages{{taps_.x, taps_.y, false}, {identity, taps_.z, true}};
  if (std::max(taps_.x.count(), taps_.y.count()) > most_sweep_taps) {
    stages[0].along_x = identity;
    stages.insert(stages.begin(), {taps_.x, identity, false});
  }
  std::erase_if(stages, [](const Stage& stage) {
    return stage.along_x.is_identity() && stage.along_y.is_identity();
  });
  if (stages.empty()) device_->copy(source, target);
  std::size_t stages_left = stages.size();
  for (const Stage& stage : stages) {
    const Field output = --stages_left % 2 == 0 ? target : scratch_->field();
    run_stage(cuda::CudaDevice::from(*device_), stage,
              {.source = stage.turned ? turned(source) : source,
               .target = stage.turned ? turned(output) : output,
               .boundary = boundary_});
    source = output;
  }
}

}  // namespace voxmill::internal::backend
