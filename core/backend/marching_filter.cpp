#include "backend/marching_filter.hpp"

#include <algorithm>

#include "backend/median_networks.hpp"
#include "backend/separable.hpp"
#include "kernels/marching.hpp"

#if VOXMILL_CUDA
#include "backend/cuda/cuda_device.hpp"
#include "backend/cuda/jit/compiler.hpp"
#endif

namespace voxmill::internal::backend {
namespace {

// What a thread can hold in registers.
constexpr Index largest_slab = 64;
constexpr Index longest_march = 96;
// Its networks take under two seconds to compile.
constexpr Index largest_median = 150;

// A window of one plane slides along y, which then stands for z.
bool is_turned(Extent window) { return window.z == 1; }
Extent as_marched(Extent window) {
  return is_turned(window) ? Extent(window.y, 1, window.x) : window;
}

#if VOXMILL_CUDA
class OnGpu final : public MarchingFilter {
 public:
  OnGpu(cuda::CudaDevice& gpu, const WindowJob& job)
      : stream_(gpu.stream()),
        window_(job.window),
        kernel_(gpu.kernels().request(job.kernel_source())),
        march_{.boundary = job.boundary, .alarm = &gpu.alarm()} {
    std::ranges::copy(job.weights, march_.weights);
  }

  void wait(const Monitor& monitor) const override { kernel_->wait(monitor); }

  void apply(ConstField source, Field target) override {
    march_.source = is_turned(window_) ? turned(source) : source;
    march_.target = is_turned(window_) ? turned(target) : target;
    const Extent extent = march_.source.extent;
    // Each stretch has to fill its window first.
    const Index stretches = divide_up(extent.z, std::max<Index>(32, 8 * as_marched(window_).z));
    march_.steps = static_cast<int>(divide_up(extent.z, stretches));
    const dim3 threads = is_turned(window_) ? dim3(128) : dim3(32, 4);
    const Index blocks = divide_up(extent.x, threads.x) * divide_up(extent.y, threads.y) *
                         divide_up(extent.z, march_.steps);
    void* argument = &march_;
    cuda::check(cudaLaunchKernel(kernel_->loaded(), static_cast<unsigned>(blocks), threads,
                                 &argument, 0, stream_),
                "starting a filter");
  }

 private:
  cudaStream_t stream_;
  Extent window_;
  std::shared_ptr<jit::Kernel> kernel_;
  March march_;
};
#endif

}  // namespace

bool WindowJob::can_march(Extent extent) const {
  const auto [depth, rows, columns] = as_marched(window);
  const bool is_extreme = kind == Kind::minimum || kind == Kind::maximum;
  return rows * columns <= largest_slab && depth <= longest_march &&
         (is_extreme || window.count() <= most_marched) &&
         (kind != Kind::median || (depth % 2 == 1 && window.count() <= largest_median)) &&
         extent.z < Index{1} << 30 && extent.y * round_up(extent.x, 1024) < Index{1} << 30;
}

std::string WindowJob::kernel_source() const {
  const auto [depth, rows, columns] = as_marched(window);
  std::string used;
  for (const float weight : weights) used += weight != 0 ? '1' : '0';
  std::string call = fmt::format("march_extreme<{}, {}>(column)", depth, kind == Kind::maximum);
  if (kind == Kind::median) call = fmt::format("march_median<{}>(column)", depth);
  if (kind == Kind::sum) call = fmt::format("march_sum<{}>(column, march, \"{}\")", depth, used);
  return fmt::format(R"(#include "backend/cuda/jit/marching.cuh"
using namespace voxmill::internal::backend::jit;
using namespace voxmill::internal::kernels;
namespace voxmill::internal::kernels {{
{}}}
extern "C" __global__ void __launch_bounds__(128) kernel(const __grid_constant__ March march) {{
Column<{}, {}, {}> column(march);
if (column.count > 0) {};
}}
)",
                     kind == Kind::median ? median_networks(depth, rows * columns) : "", rows,
                     columns, boundary == Boundary::zero, call);
}

std::unique_ptr<MarchingFilter> MarchingFilter::make([[maybe_unused]] Device& device,
                                                     [[maybe_unused]] Extent extent,
                                                     [[maybe_unused]] const WindowJob& job) {
#if VOXMILL_CUDA
  if (device.info().kind != DeviceKind::cuda || !job.can_march(extent)) return nullptr;
  cuda::CudaDevice& gpu = cuda::CudaDevice::from(device);
  const FftChoice choice = gpu.options().fft;
  if ((choice != FftChoice::fused && !WindowJob::repays_compiling(extent)) ||
      !jit::why_no_compiler(gpu.limits().architecture).empty() ||
      (choice == FftChoice::impatient && !gpu.kernels().prepare(job.kernel_source())))
    return nullptr;
  return std::make_unique<OnGpu>(gpu, job);
#else
  return nullptr;
#endif
}

}  // namespace voxmill::internal::backend
