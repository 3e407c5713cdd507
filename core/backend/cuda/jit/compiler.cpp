#include "backend/cuda/jit/compiler.hpp"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <fmt/ranges.h>
#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "base/error.hpp"

namespace voxmill::internal::backend::jit {
namespace {

struct Header {
  const char* name;
  const char* text;
};

constexpr Header headers[] = {
    // NVRTC has no standard library. This is all of it that the kernels use.
    {"cstdint", "namespace std { using int64_t = long; }"},
    {"cmath", "#define INFINITY __int_as_float(0x7f800000)\n"},
#include "kernel_headers.inc"
};

// A job with no run-time kernels should work without the library.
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

constexpr std::array common_options{"--std=c++20", "--device-as-default-execution-space",
                                    "--minimal", "--disable-warnings"};

}  // namespace

std::string compile(const std::string& source, int architecture,
                    const std::atomic<bool>& cancelled) {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const Header& header : headers) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  nvrtcProgram program = nullptr;
  if (VOXMILL_NVRTC(nvrtcCreateProgram)(&program, source.c_str(), "kernel.cu",
                                        static_cast<int>(names.size()), texts.data(),
                                        names.data()) != NVRTC_SUCCESS) {
    throw Error("CUDA's run-time compiler did not start");
  }
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(
      &program, VOXMILL_NVRTC(nvrtcDestroyProgram));
  const std::string target = fmt::format("--gpu-architecture=sm_{}", architecture);
  std::vector<const char*> options(common_options.begin(), common_options.end());
  options.push_back(target.c_str());
  VOXMILL_NVRTC(nvrtcSetFlowCallback)(
      program, [](void* flag, void*) { return *static_cast<std::atomic<bool>*>(flag) ? 1 : 0; },
      const_cast<std::atomic<bool>*>(&cancelled));
  std::size_t size = 0;
  if (VOXMILL_NVRTC(nvrtcCompileProgram)(program, static_cast<int>(options.size()),
                                         options.data()) != NVRTC_SUCCESS) {
    if (cancelled) throw Cancelled();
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

std::string toolchain(int architecture) {
  int major = 0;
  int minor = 0;
  VOXMILL_NVRTC(nvrtcVersion)(&major, &minor);
  std::string text = fmt::format("{}.{} sm_{} {}", major, minor, architecture, common_options);
  for (const Header& header : headers) text += header.text;
  return text;
}

std::string compiler_file() {
  Dl_info found{};
  dladdr(reinterpret_cast<void*>(VOXMILL_NVRTC(nvrtcVersion)), &found);
  return found.dli_fname;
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
