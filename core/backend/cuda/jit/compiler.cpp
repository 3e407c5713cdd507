#include "backend/cuda/jit/compiler.hpp"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <nvrtc.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <memory>
#include <vector>

#include "base/error.hpp"

namespace voxmill::internal::backend::jit {
namespace {

namespace fs = std::filesystem;

struct Header {
  const char* name;
  const char* text;
};

constexpr Header headers[] = {
    // NVRTC has no standard library. This is all of it that the kernels use.
    {"cstdint", "namespace std { using int64_t = long; }"},
    {"cmath", "#define INFINITY __int_as_float(0x7f800000)\n"},
#include "fused_headers.inc"
};

// The library is over 100 MB, so a run that finds its kernels cached never loads it.
void* nvrtc_library() {
  static void* const library =
      dlopen(fmt::format("libnvrtc.so.{}", CUDART_VERSION / 1000).c_str(), RTLD_LAZY);
  return library;
}

template <class Function>
Function* nvrtc_function(const char* name) {
  void* found = nvrtc_library() ? dlsym(nvrtc_library(), name) : nullptr;
  if (found == nullptr) throw Error("CUDA's run-time compiler, libnvrtc, was not found");
  return reinterpret_cast<Function*>(found);
}

#define VOXMILL_NVRTC(name) nvrtc_function<decltype(name)>(#name)

// FNV-1a. It names cache entries and shows damage; it does not resist tampering.
std::uint64_t hash_of(std::string_view text, std::uint64_t hash = 0xCBF29CE484222325) {
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
  return hash;
}

std::string checksum_of(std::string_view code) { return fmt::format("{:016x}", hash_of(code)); }

fs::path entry_for(const std::string& source, int architecture, const fs::path& folder) {
  std::uint64_t hash = hash_of(source);
  for (const Header& header : headers) hash = hash_of(header.text, hash);
  return folder / fmt::format("{}-sm{}-{:016x}.kernel", CUDART_VERSION, architecture, hash);
}

// An entry is a checksum followed by the code.
std::optional<std::string> read_entry(const fs::path& entry) {
  std::ifstream file(entry, std::ios::binary);
  const std::string content(std::istreambuf_iterator<char>(file), {});
  const std::size_t prefix = checksum_of("").size();
  if (content.size() <= prefix ||
      !content.starts_with(checksum_of(std::string_view(content).substr(prefix))))
    return std::nullopt;
  return content.substr(prefix);
}

void write_entry(const fs::path& entry, const std::string& code) {
  std::error_code ignored;
  fs::create_directories(entry.parent_path(), ignored);
  const fs::path draft = fmt::format("{}.{}", entry.string(), syscall(SYS_gettid));
  std::ofstream(draft, std::ios::binary) << checksum_of(code) << code;
  fs::rename(draft, entry, ignored);
}

}  // namespace

std::string compile(const std::string& source, int architecture) {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const Header& header : headers) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  nvrtcProgram program = nullptr;
  if (VOXMILL_NVRTC(nvrtcCreateProgram)(&program, source.c_str(), "fused.cu",
                                        static_cast<int>(names.size()), texts.data(),
                                        names.data()) != NVRTC_SUCCESS) {
    throw Error("CUDA's run-time compiler did not start");
  }
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(
      &program, VOXMILL_NVRTC(nvrtcDestroyProgram));
  const std::string target = fmt::format("--gpu-architecture=sm_{}", architecture);
  const std::array options{target.c_str(), "--std=c++20", "--device-as-default-execution-space",
                           "--minimal", "--disable-warnings"};
  std::size_t size = 0;
  if (VOXMILL_NVRTC(nvrtcCompileProgram)(program, options.size(), options.data()) !=
      NVRTC_SUCCESS) {
    VOXMILL_NVRTC(nvrtcGetProgramLogSize)(program, &size);
    std::string log(size, '\0');
    VOXMILL_NVRTC(nvrtcGetProgramLog)(program, log.data());
    throw Error("a GPU kernel did not compile: {}", log.c_str());
  }
  VOXMILL_NVRTC(nvrtcGetCUBINSize)(program, &size);
  std::string code(size, '\0');
  VOXMILL_NVRTC(nvrtcGetCUBIN)(program, code.data());
  return code;
}

std::string compile_cached(const std::string& source, int architecture,
                           const std::optional<fs::path>& folder) {
  if (!folder) return compile(source, architecture);
  const fs::path entry = entry_for(source, architecture, *folder);
  if (auto cached = read_entry(entry)) return *cached;
  std::string code = compile(source, architecture);
  write_entry(entry, code);
  return code;
}

bool is_cached(const std::string& source, int architecture, const std::optional<fs::path>& folder) {
  std::error_code ignored;
  return folder && fs::exists(entry_for(source, architecture, *folder), ignored);
}

std::optional<fs::path> kernel_cache_folder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache == '/') return fs::path(cache) / "voxmill/kernels";
  const char* home = std::getenv("HOME");
  if (home != nullptr && *home == '/') return fs::path(home) / ".cache/voxmill/kernels";
  return std::nullopt;
}

std::string why_no_compiler(int architecture) {
  try {
    int count = 0;
    VOXMILL_NVRTC(nvrtcGetNumSupportedArchs)(&count);
    std::vector<int> known(static_cast<std::size_t>(count));
    VOXMILL_NVRTC(nvrtcGetSupportedArchs)(known.data());
    return std::ranges::count(known, architecture) > 0
               ? ""
               : "this GPU is newer than CUDA's run-time compiler";
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace voxmill::internal::backend::jit
