#include <cstring>

#include "backend/cuda/cuda_device.hpp"
#include "expression/cuda_source.hpp"

namespace voxmill::internal::expression {
namespace {

// Most of a rule's nodes are one instruction, but a power or a random number is dozens.
double work_of(const Pass& pass, Extent extent) {
  return 10 * static_cast<double>(pass.code.size()) * static_cast<double>(extent.count());
}

class GpuPass final : public CompiledPass {
 public:
  struct Launch {
    Index blocks;
    dim3 threads;
    double work;
    Bytes shared_memory{};
  };

  GpuPass(cuda::CudaDevice& device, const std::string& source, const Launch& launch)
      : device_(device), launch_(launch), kernel_(device.kernels().request(source)) {}

  Index parts() const override { return launch_.blocks; }
  bool ready() const override { return kernel_->ready(); }
  void wait(const Monitor& monitor) const override { kernel_->wait(monitor); }

  void run(std::span<const PassCall> calls) override {
    std::array<void*, 2> arguments{};
    for (std::size_t i = 0; i < calls.size(); ++i) {
      pack(calls[i], packed_.at(i));
      arguments.at(i) = packed_[i].data();
    }
    device_.launch_in_parts(launch_.blocks, launch_.work, [&](unsigned first, unsigned count) {
      // What is packed begins with its frame.
      for (std::size_t i = 0; i < calls.size(); ++i)
        std::memcpy(&packed_[i][offsetof(Frame, first_block)], &first, sizeof first);
      cuda::check(
          cudaLaunchKernel(kernel_->loaded(launch_.shared_memory), count, launch_.threads,
                           arguments.data(), launch_.shared_memory.as_size_t(), device_.stream()),
          "starting a rule");
    });
  }

 private:
  cuda::CudaDevice& device_;
  Launch launch_;
  std::shared_ptr<jit::Kernel> kernel_;
  std::array<std::vector<std::byte>, 2> packed_;
};

class LinkPass final : public CompiledPass {
 public:
  LinkPass(Convolver& convolver, SourceLink link, std::shared_ptr<jit::Kernel> kernel)
      : convolver_(convolver), link_(std::move(link)), kernel_(std::move(kernel)) {}

  bool ready() const override { return kernel_->ready(); }
  void wait(const Monitor& monitor) const override { kernel_->wait(monitor); }

  void run(std::span<const PassCall> calls) override {
    pack(calls[0], packed_);
    convolver_.relink_by(link_, *kernel_, packed_.data());
  }

 private:
  Convolver& convolver_;
  SourceLink link_;
  std::shared_ptr<jit::Kernel> kernel_;
  std::vector<std::byte> packed_;
};

}  // namespace

std::unique_ptr<CompiledPass> compile_for_gpu(Device& device, const Stage& stage, Extent extent) {
  const Walking walking(stage.pass, extent);
  const dim3 threads(walking.threads_across, Walking::threads / walking.threads_across);
  return std::make_unique<GpuPass>(
      cuda::CudaDevice::from(device), kernel_source(stage, walking),
      GpuPass::Launch{walking.blocks(extent), threads, work_of(stage.pass, extent)});
}

std::unique_ptr<CompiledPass> compile_double_step(Device& device, const Plan& plan, Extent extent) {
  const DoubleWalking walking(plan, extent);
  // A second block has to work while the first waits for its loads.
  if (walking.shared_memory * 2 >=
      cuda::CudaDevice::from(device).limits().shared_per_multiprocessor)
    return nullptr;
  return std::make_unique<GpuPass>(
      cuda::CudaDevice::from(device), kernel_source(plan, walking),
      GpuPass::Launch{DoubleWalking::blocks(extent), dim3(32, DoubleWalking::rows + 1),
                      2 * work_of(plan.stages[0].pass, extent), walking.shared_memory});
}

std::unique_ptr<CompiledPass> compile_as_link(const Stage& stage, Extent extent,
                                              const Linking& linking) {
  const SourceLink link{
      "RuleLink",
      link_source(stage, linking.convolved, linking.passed_on, linking.stores_passed_on),
      stage.reads.size() > 2};
  const auto kernel = linking.convolver.compile(link, extent);
  return kernel ? std::make_unique<LinkPass>(linking.convolver, link, kernel) : nullptr;
}

}  // namespace voxmill::internal::expression
