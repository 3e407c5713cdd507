#pragma once

#include <atomic>
#include <string>

namespace voxmill::internal::backend::jit {

// Machine code for CUDA source that may include the headers of core/kernels. Needs no GPU.
// NVRTC is loaded on first use. Throws Error if it is missing or refuses the source, and Cancelled
// soon after `cancelled` is set.
std::string compile(const std::string& source, int architecture,
                    const std::atomic<bool>& cancelled = false);

// All else that the code depends on: the headers, the options and NVRTC's version.
std::string toolchain(int architecture);

// The file of the NVRTC that is in use.
std::string compiler_file();

// Why `compile` cannot serve this architecture; empty if it can.
std::string why_no_compiler(int architecture);

}  // namespace voxmill::internal::backend::jit
