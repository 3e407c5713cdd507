#include "backend/cuda/cuda_device.hpp"
#include "expression/cuda_source.hpp"

namespace voxmill::internal::expression {
namespace {

class GpuPass final : public CompiledPass {
 public:
  GpuPass(cuda::CudaDevice& device, const Stage& stage, Extent extent)
      : stream_(device.stream()),
        walking_(stage.pass, extent),
        blocks_(walking_.blocks(extent)),
        kernel_(device.kernels().request(kernel_source(stage, walking_))) {}

  Index parts() const override { return blocks_; }
  bool ready() const override { return kernel_->ready(); }
  void wait(const Monitor& monitor) const override { kernel_->wait(monitor); }

  void run(const PassCall& call) override {
    pack(call, packed_);
    void* argument = packed_.data();
    const dim3 threads(walking_.threads_across, Walking::threads / walking_.threads_across);
    cuda::check(cudaLaunchKernel(kernel_->loaded(), static_cast<unsigned>(blocks_), threads,
                                 &argument, 0, stream_),
                "starting a rule");
  }

 private:
  cudaStream_t stream_;
  Walking walking_;
  Index blocks_;
  std::shared_ptr<jit::Kernel> kernel_;
  std::vector<std::byte> packed_;
};

class LinkPass final : public CompiledPass {
 public:
  LinkPass(Convolver& convolver, SourceLink link, std::shared_ptr<jit::Kernel> kernel)
      : convolver_(convolver), link_(std::move(link)), kernel_(std::move(kernel)) {}

  bool ready() const override { return kernel_->ready(); }
  void wait(const Monitor& monitor) const override { kernel_->wait(monitor); }

  void run(const PassCall& call) override {
    pack(call, packed_);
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
  return std::make_unique<GpuPass>(cuda::CudaDevice::from(device), stage, extent);
}

std::unique_ptr<CompiledPass> compile_as_link(const Stage& stage, Extent extent,
                                              const Linking& linking) {
  const SourceLink link{
      "RuleLink", link_source(stage, linking.convolved, linking.passed_on, linking.stores_passed_on),
      stage.reads.size() > 2};
  const auto kernel = linking.convolver.compile(link, extent);
  return kernel ? std::make_unique<LinkPass>(linking.convolver, link, kernel) : nullptr;
}

}  // namespace voxmill::internal::expression
