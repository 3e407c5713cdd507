#pragma once

#include <cuda_runtime_api.h>

#include <optional>

#include "backend/device.hpp"
#include "data/host_memory.hpp"

namespace voxmill::internal::backend::cuda {

// What cudaMalloc3D rounds its rows up to, for the allocators that have no pitched form.
Bytes pitch_alignment(int ordinal);
bool has_memory_pools(int ordinal);

// Freed in stream order or after a wait, so it may be destroyed while queued work still uses it.
class PitchedMemory final : public PitchedStorage {
 public:
  struct Request {
    Bytes width;
    Index height;
    Index depth;
    std::optional<Bytes> alignment;
  };

  PitchedMemory(const Request& request, Allocator allocator, int ordinal, cudaStream_t stream,
                MemoryLedger& ledger);
  PitchedMemory(const PitchedMemory&) = delete;
  PitchedMemory& operator=(const PitchedMemory&) = delete;
  ~PitchedMemory() override;

 private:
  Allocator allocator_;
  cudaStream_t stream_;
};

// Pinned host memory that kernels can use like the GPU's own, at the speed of the bus.
class MappedMemory final : public PitchedStorage {
 public:
  MappedMemory(const PitchedMemory::Request& request, int ordinal, cudaStream_t stream);
  MappedMemory(const MappedMemory&) = delete;
  MappedMemory& operator=(const MappedMemory&) = delete;
  ~MappedMemory() override;

 private:
  cudaStream_t stream_;
  HostMemory memory_;
};

// Free now, or held by the pool for reuse.
Bytes free_gpu_memory(int ordinal);
// Stops the pool from returning its memory to the system at every synchronisation.
void keep_pool_memory(int ordinal);

}  // namespace voxmill::internal::backend::cuda
