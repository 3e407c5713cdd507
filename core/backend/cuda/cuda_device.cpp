#include "backend/cuda/cuda_device.hpp"

#include "backend/cuda/array.hpp"
#include "backend/cuda/cufft_convolver.hpp"
#include "backend/cuda/cufft_plan.hpp"
#include "backend/cuda/fused/fused_convolver.hpp"
#include "backend/cuda/jit/compiler.hpp"
#include "backend/cuda/pitched_memory.hpp"
#include "base/interruption.hpp"

namespace voxmill::internal::backend::cuda {
namespace {

fused::GpuLimits limits_of(int ordinal, std::optional<Bytes> shared_memory_limit) {
  const auto read = [&](cudaDeviceAttr which) { return attribute(which, ordinal); };
  const auto limited = [&](int size) {
    return std::min(Bytes(size), shared_memory_limit.value_or(Bytes(size)));
  };
  return {10 * read(cudaDevAttrComputeCapabilityMajor) + read(cudaDevAttrComputeCapabilityMinor),
          limited(read(cudaDevAttrMaxSharedMemoryPerBlockOptin)),
          limited(read(cudaDevAttrMaxSharedMemoryPerMultiprocessor)),
          read(cudaDevAttrMaxRegistersPerMultiprocessor),
          read(cudaDevAttrMaxThreadsPerMultiProcessor)};
}

}  // namespace

CudaDevice::CudaDevice(const DeviceInfo& info, const DeviceOptions& options)
    : Device(info),
      options_(options),
      multiprocessors_(attribute(cudaDevAttrMultiProcessorCount, info.ordinal)),
      limits_(limits_of(info.ordinal, options.shared_memory_limit)) {
  if (options.allocator == Allocator::pool) {
    if (options.may_have_pools && has_memory_pools(info.ordinal)) {
      keep_pool_memory(info.ordinal);
    } else {
      options_.allocator = Allocator::pitched;
    }
  }
  alarm() = 0;
}

CudaDevice::~CudaDevice() { cudaStreamSynchronize(stream()); }

Index CudaDevice::blocks_per_launch(Index blocks, double work) const {
  // A tenth of a second for the slowest multiprocessor, which has 64 lanes at 1 GHz.
  const double allowed = options_.work_per_launch.value_or(6.4e9 * multiprocessors_);
  if (work <= allowed) return blocks;
  const auto share = static_cast<Index>(static_cast<double>(blocks) * allowed / work);
  // Fewer blocks than multiprocessors would finish no sooner.
  return std::max<Index>(share, options_.work_per_launch ? 1 : multiprocessors_);
}

void CudaDevice::pause_between_parts() {
  keep_pace();
  throw_if_interrupted();
}

Bytes CudaDevice::free_memory() const { return free_gpu_memory(info().ordinal); }

Extent CudaDevice::largest_texture() const {
  const int ordinal = info().ordinal;
  return {attribute(cudaDevAttrMaxTexture3DDepth, ordinal),
          attribute(cudaDevAttrMaxTexture3DHeight, ordinal),
          attribute(cudaDevAttrMaxTexture3DWidth, ordinal)};
}

bool CudaDevice::compiles_for(Extent extent) const {
  return (options_.kernels == KernelChoice::compiled || repays_compiling(extent)) &&
         jit::why_no_compiler(limits_.architecture).empty();
}

std::unique_ptr<Convolver> CudaDevice::make_convolver(const ConvolutionGrid& grid) {
  auto convolver =
      options_.kernels == KernelChoice::cufft ? nullptr : fused::make_convolver(*this, grid);
  return convolver ? std::move(convolver) : make_cufft_convolver(*this, grid);
}

Index CudaDevice::upload(ConstStridedView source, Field target) {
  return staging_.upload(source, target);
}

Index CudaDevice::download(ConstField source, StridedView target) {
  return staging_.download(source, target);
}

void CudaDevice::copy(ConstField source, Field target) {
  copy_3d(source, target, source.extent, bytes_of<float>, stream());
}

void CudaDevice::transfer(const void* source, void* target, Bytes size) {
  // With pageable memory, the call returns once the host's side is done.
  check(cudaMemcpyAsync(target, source, size.as_size_t(), cudaMemcpyDefault, stream()), "copying");
  if (options_.allocator == Allocator::managed) synchronize();
}

void CudaDevice::synchronize() { check(cudaStreamSynchronize(stream()), "computing"); }

std::optional<std::string> CudaDevice::lasting_failure() const {
  const cudaError_t status = cudaStreamQuery(stream());
  cudaGetLastError();
  if (status == cudaSuccess || status == cudaErrorNotReady) return std::nullopt;
  return cudaGetErrorString(status);
}

bool CudaDevice::take_alarm() {
  synchronize();
  return std::exchange(alarm(), 0) != 0;
}

void CudaDevice::keep_pace() {
  record(pace_[0], stream());
  wait_for(pace_[1]);
  std::swap(pace_[0], pace_[1]);
}

void CudaDevice::follow(void* other) {
  auto* const theirs = static_cast<cudaStream_t>(other);
  // Waiting even for an idle stream delays the first kernel.
  if (cudaStreamQuery(theirs) == cudaSuccess) return;
  cudaGetLastError();
  const Event queued = make_event();
  record(queued, theirs);
  check(cudaStreamWaitEvent(stream(), queued.get()), "waiting for the caller's stream");
}

void CudaDevice::attach_thread() { check(cudaSetDevice(info().ordinal), "starting"); }

std::unique_ptr<PitchedStorage> CudaDevice::allocate_rows(Bytes width, Index height, Index depth,
                                                          std::optional<Bytes> alignment) {
  auto memory =
      std::make_unique<PitchedMemory>(PitchedMemory::Request{width, height, depth, alignment},
                                      options_.allocator, info().ordinal, stream(), ledger());
  if (options_.poison) {
    check(
        cudaMemsetAsync(memory->data, 0xFF, (memory->pitch * height * depth).as_size_t(), stream()),
        "filling memory");
  }
  return memory;
}

std::unique_ptr<PitchedStorage> CudaDevice::allocate_host_rows(Bytes width, Index height,
                                                               Index depth,
                                                               std::optional<Bytes> alignment) {
  return std::make_unique<MappedMemory>(PitchedMemory::Request{width, height, depth, alignment},
                                        info().ordinal, stream());
}

std::unique_ptr<Texture<float>> CudaDevice::make_scalar_texture(Extent extent) {
  return std::make_unique<CudaTexture<float>>(extent, stream(), ledger());
}

std::unique_ptr<Texture<Texel4>> CudaDevice::make_texel4_texture(Extent extent) {
  return std::make_unique<CudaTexture<Texel4>>(extent, stream(), ledger());
}

}  // namespace voxmill::internal::backend::cuda
