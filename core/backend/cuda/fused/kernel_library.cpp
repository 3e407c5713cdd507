#include "backend/cuda/fused/kernel_library.hpp"

#include <algorithm>

#include "backend/cuda/jit/compiler.hpp"

namespace voxmill::internal::backend::fused {

using cuda::check;

KernelLibrary::KernelLibrary(int ordinal, std::optional<Bytes> shared_memory_limit)
    : ordinal_(ordinal) {
  const auto read = [&](cudaDeviceAttr which) { return cuda::attribute(which, ordinal); };
  const auto limited = [&](int size) {
    return std::min(Bytes(size), shared_memory_limit.value_or(Bytes(size)));
  };
  limits_ = {10 * read(cudaDevAttrComputeCapabilityMajor) + read(cudaDevAttrComputeCapabilityMinor),
             limited(read(cudaDevAttrMaxSharedMemoryPerBlockOptin)),
             limited(read(cudaDevAttrMaxSharedMemoryPerMultiprocessor)),
             read(cudaDevAttrMaxRegistersPerMultiprocessor),
             read(cudaDevAttrMaxThreadsPerMultiProcessor)};
}

bool KernelLibrary::can_have(const std::string& source) const {
  return entries_.contains(source) ||
         jit::is_cached(source, limits_.architecture, jit::kernel_cache_folder()) ||
         jit::why_no_compiler(limits_.architecture).empty();
}

bool KernelLibrary::request(const std::string& source) {
  Entry& entry = entries_[source];
  if (!entry.code.valid())
    entry.code = std::async(std::launch::async, jit::compile_cached, source, limits_.architecture,
                            jit::kernel_cache_folder());
  return entry.code.wait_for(std::chrono::seconds(0)) == std::future_status::ready ||
         jit::is_cached(source, limits_.architecture, jit::kernel_cache_folder());
}

cudaKernel_t KernelLibrary::kernel(const std::string& source, Bytes shared_memory) {
  request(source);
  Entry& entry = entries_[source];
  if (entry.kernel) return entry.kernel;
  cudaLibrary_t library = nullptr;
  check(cudaLibraryLoadData(&library, entry.code.get().data(), nullptr, nullptr, 0, nullptr,
                            nullptr, 0),
        "loading a kernel");
  entry.library.reset(library);
  cudaKernel_t kernel = nullptr;
  check(cudaLibraryGetKernel(&kernel, library, "fused_pass"), "loading a kernel");
  check(cudaKernelSetAttributeForDevice(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                        static_cast<int>(shared_memory.count()), ordinal_),
        "reserving shared memory");
  entry.kernel = kernel;
  return kernel;
}

}  // namespace voxmill::internal::backend::fused
