#pragma once

#include <array>

#include "backend/cuda/fused/plan.hpp"
#include "backend/cuda/handles.hpp"
#include "backend/cuda/jit/library.hpp"
#include "backend/cuda/staging.hpp"
#include "backend/device.hpp"

namespace voxmill::internal::backend::cuda {

class CudaDevice final : public Device {
 public:
  // The GPU must be the calling thread's current one.
  CudaDevice(const DeviceInfo& info, const DeviceOptions& options);
  CudaDevice(const CudaDevice&) = delete;
  CudaDevice& operator=(const CudaDevice&) = delete;
  ~CudaDevice() override;

  static CudaDevice& from(Device& device) { return static_cast<CudaDevice&>(device); }

  cudaStream_t stream() const { return stream_.get(); }
  int multiprocessors() const { return multiprocessors_; }
  const DeviceOptions& options() const { return options_; }
  const fused::GpuLimits& limits() const { return limits_; }
  jit::Library& kernels() { return kernels_; }
  // Whether to compile for a volume or a grid of this extent.
  bool compiles_for(Extent extent) const;
  // It is waited for if the device has that much patience.
  jit::FasterKernel faster_kernel(std::string source, Patience needed) {
    return {kernels_, std::move(source),
            patience >= needed || options_.kernels == KernelChoice::compiled};
  }

  // Calls launch(first, count) for runs of `blocks`, which take about `work` instructions together.
  // No launch then lasts long enough to meet a display's watchdog, or to hold up an interruption.
  template <class Launch>
  void launch_in_parts(Index blocks, double work, const Launch& launch) {
    const Index most = blocks_per_launch(blocks, work);
    for (Index first = 0; first < blocks; first += most) {
      if (first > 0) pause_between_parts();
      launch(static_cast<unsigned>(first), static_cast<unsigned>(std::min(most, blocks - first)));
    }
  }

  // Pinned memory into which the blocks of a reduction write their results.
  static constexpr Bytes partial_results_size{256 << 10};
  void* partial_results() const { return partial_results_.get(); }
  // A pinned word that kernels set when they meet NaN or infinity.
  int& alarm() const {
    return static_cast<int*>(partial_results())[partial_results_size / bytes_of<int>];
  }

  Bytes free_memory() const override;
  Extent largest_texture() const override;
  std::unique_ptr<Convolver> make_convolver(const ConvolutionGrid& grid) override;
  Index upload(ConstStridedView source, Field target) override;
  Index download(ConstField source, StridedView target) override;
  Index gather(ConstStridedView source, Field target) override;
  Index scatter(ConstField source, StridedView target) override;
  void copy(ConstField source, Field target) override;
  void transfer(const void* source, void* target, Bytes size) override;
  void synchronize() override;
  std::optional<std::string> lasting_failure() const override;
  bool take_alarm() override;
  void keep_pace() override;
  void attach_thread() override;
  void follow(void* other) override;
  void* native_stream() const override { return stream(); }

 private:
  Index blocks_per_launch(Index blocks, double work) const;
  void pause_between_parts();
  std::unique_ptr<PitchedStorage> allocate_rows(Bytes width, Index height, Index depth,
                                                std::optional<Bytes> alignment) override;
  std::unique_ptr<PitchedStorage> allocate_host_rows(Bytes width, Index height, Index depth,
                                                     std::optional<Bytes> alignment) override;
  std::unique_ptr<Texture<float>> make_scalar_texture(Extent extent) override;
  std::unique_ptr<Texture<Texel4>> make_texel4_texture(Extent extent) override;

  DeviceOptions options_;
  int multiprocessors_;
  fused::GpuLimits limits_;
  jit::Library kernels_{limits_.architecture};
  Stream stream_ = make_stream();
  Staging staging_{stream()};
  PinnedMemory partial_results_ = make_pinned(partial_results_size + bytes_of<int>);
  std::array<Event, 2> pace_{make_event(), make_event()};
};

}  // namespace voxmill::internal::backend::cuda
