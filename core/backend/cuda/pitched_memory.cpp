#include "backend/cuda/pitched_memory.hpp"

#include <algorithm>
#include <limits>

#include "backend/cuda/handles.hpp"
#include "base/error.hpp"

namespace voxmill::internal::backend::cuda {
namespace {

cudaMemPool_t pool_of(int ordinal) {
  cudaMemPool_t pool = nullptr;
  check(cudaDeviceGetDefaultMemPool(&pool, ordinal), "finding its memory pool");
  return pool;
}

Bytes pool_attribute(int ordinal, cudaMemPoolAttr which) {
  std::uint64_t value = 0;
  check(cudaMemPoolGetAttribute(pool_of(ordinal), which, &value), "reading its memory pool");
  return Bytes(static_cast<Index>(value));
}

}  // namespace

Bytes pitch_alignment(int ordinal) {
  return Bytes(std::max(attribute(cudaDevAttrTextureAlignment, ordinal),
                        attribute(cudaDevAttrTexturePitchAlignment, ordinal)));
}

PitchedMemory::PitchedMemory(const Request& request, Allocator allocator, int ordinal,
                             cudaStream_t stream, MemoryLedger& ledger)
    : allocator_(allocator), stream_(stream) {
  pitch = round_up(request.width, request.alignment.value_or(pitch_alignment(ordinal)));
  const Bytes size = pitch * request.height * request.depth;
  entry = ledger.record(size);
  if (allocator == Allocator::pool) {
    check_allocation(cudaMallocAsync(&data, size.as_size_t(), stream), size);
  } else if (allocator == Allocator::managed) {
    // The driver would grant more than the card has, and then thrash.
    if (ledger.in_use() > free_gpu_memory(ordinal))
      check_allocation(cudaErrorMemoryAllocation, size);
    check_allocation(cudaMallocManaged(&data, size.as_size_t(), cudaMemAttachGlobal), size);
  } else if (request.alignment) {
    check_allocation(cudaMalloc(&data, size.as_size_t()), size);
  } else {
    cudaPitchedPtr rows{};
    const cudaExtent extent{request.width.as_size_t(), static_cast<std::size_t>(request.height),
                            static_cast<std::size_t>(request.depth)};
    check_allocation(cudaMalloc3D(&rows, extent), size);
    data = rows.ptr;
    pitch = Bytes(static_cast<Index>(rows.pitch));
  }
}

PitchedMemory::~PitchedMemory() {
  if (allocator_ == Allocator::pool) {
    cudaFreeAsync(data, stream_);
  } else {
    cudaStreamSynchronize(stream_);
    cudaFree(data);
  }
}

MappedMemory::MappedMemory(const PitchedMemory::Request& request, int ordinal, cudaStream_t stream)
    : stream_(stream) {
  pitch = round_up(request.width, request.alignment.value_or(pitch_alignment(ordinal)));
  const Bytes size = pitch * request.height * request.depth;
  // Huge pages that all cores have touched are pinned several times as fast as cudaHostAlloc's.
  memory_ = HostMemory::touched(size);
  if (cudaHostRegister(memory_.data(), size.as_size_t(), cudaHostRegisterMapped) != cudaSuccess) {
    cudaGetLastError();
    throw OutOfMemory("not enough memory: {} of host memory could not be pinned", to_string(size));
  }
  cudaHostGetDevicePointer(&data, memory_.data(), 0);
}

MappedMemory::~MappedMemory() {
  cudaStreamSynchronize(stream_);
  cudaHostUnregister(memory_.data());
}

bool has_memory_pools(int ordinal) {
  return attribute(cudaDevAttrMemoryPoolsSupported, ordinal) != 0;
}

Bytes free_gpu_memory(int ordinal) {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "reading its free memory");
  Bytes available(static_cast<Index>(free));
  if (has_memory_pools(ordinal)) {
    available = available + pool_attribute(ordinal, cudaMemPoolAttrReservedMemCurrent) -
                pool_attribute(ordinal, cudaMemPoolAttrUsedMemCurrent);
  }
  return available;
}

void keep_pool_memory(int ordinal) {
  auto threshold = std::numeric_limits<std::uint64_t>::max();
  check(cudaMemPoolSetAttribute(pool_of(ordinal), cudaMemPoolAttrReleaseThreshold, &threshold),
        "setting up its memory pool");
}

}  // namespace voxmill::internal::backend::cuda
