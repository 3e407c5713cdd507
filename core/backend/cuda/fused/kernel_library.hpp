#pragma once

#include <future>
#include <map>
#include <string>

#include "backend/cuda/fused/plan.hpp"
#include "backend/cuda/handles.hpp"

namespace voxmill::internal::backend::fused {

// The fused kernels that one GPU has loaded, by their source.
class KernelLibrary {
 public:
  KernelLibrary(int ordinal, std::optional<Bytes> shared_memory_limit);

  const GpuLimits& limits() const { return limits_; }
  // Whether this kernel is cached or can be compiled.
  bool can_have(const std::string& source) const;
  // Starts compiling it on another thread. Returns whether it can be had with no wait for that.
  bool request(const std::string& source);
  // Waits for it the first time.
  cudaKernel_t kernel(const std::string& source, Bytes shared_memory);

 private:
  struct Entry {
    std::shared_future<std::string> code;
    cuda::Handle<cudaLibrary_t, cudaLibraryUnload> library;
    cudaKernel_t kernel = nullptr;
  };

  int ordinal_;
  GpuLimits limits_;
  std::map<std::string, Entry> entries_;
};

}  // namespace voxmill::internal::backend::fused
