#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace voxmill::internal::backend::jit {

// Machine code for CUDA source that may include the headers of core/kernels. Needs no GPU.
// NVRTC is loaded on first use. Throws Error if it is missing or refuses the source.
std::string compile(const std::string& source, int architecture);

// The same, through a folder of earlier results. One that cannot be read or written, or a damaged
// entry, only costs the compilation.
std::string compile_cached(const std::string& source, int architecture,
                           const std::optional<std::filesystem::path>& folder);
bool is_cached(const std::string& source, int architecture,
               const std::optional<std::filesystem::path>& folder);

// voxmill/kernels in $XDG_CACHE_HOME or ~/.cache.
std::optional<std::filesystem::path> kernel_cache_folder();

// Why `compile` cannot serve this architecture; empty if it can.
std::string why_no_compiler(int architecture);

}  // namespace voxmill::internal::backend::jit
