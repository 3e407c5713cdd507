#include "backend/cuda/discovery.hpp"

#include "backend/cuda/cuda_device.hpp"
#include "backend/cuda/cufft_plan.hpp"
#include "backend/cuda/jit/compiler.hpp"

namespace voxmill::internal::backend::cuda {
namespace {

constexpr int turing = 75;

std::string explain(cudaError_t status) {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0 || status == cudaErrorStubLibrary) return "no NVIDIA driver is installed";
  if (status == cudaErrorInsufficientDriver) {
    return fmt::format(
        "the NVIDIA driver supports CUDA {}.{}, and this program needs CUDA {} or later",
        driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
  }
  if (status == cudaErrorNoDevice || status == cudaSuccess) return "the NVIDIA driver shows no GPU";
  return fmt::format("CUDA did not start ({})", cudaGetErrorString(status));
}

template <class Function>
Function* driver_function(const char* name) noexcept {
  void* found = nullptr;
  if (cudaGetDriverEntryPointByVersion(name, &found, 12000, cudaEnableDefault) != cudaSuccess)
    cudaGetLastError();
  return reinterpret_cast<Function*>(found);
}

}  // namespace

DeviceList list_gpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess || count == 0) {
    cudaGetLastError();
    return {{}, explain(status)};
  }
  DeviceList list;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    cudaDeviceProp properties{};
    if (const cudaError_t failure = cudaGetDeviceProperties(&properties, ordinal);
        failure != cudaSuccess) {
      list.why_no_gpu = explain(failure);
    } else if (properties.major * 10 + properties.minor < turing) {
      list.why_no_gpu =
          fmt::format("the {} is older than Turing (compute capability 7.5)", properties.name);
    } else {
      list.devices.push_back(
          {DeviceKind::cuda, ordinal, properties.name,
           fmt::format("compute capability {}.{}", properties.major, properties.minor),
           Bytes(static_cast<Index>(properties.totalGlobalMem)),
           attribute(cudaDevAttrKernelExecTimeout, ordinal) != 0});
    }
  }
  if (!list.devices.empty()) list.why_no_gpu.clear();
  return list;
}

std::string what_is_missing(int ordinal) {
  const std::string compiler =
      jit::why_no_compiler(10 * attribute(cudaDevAttrComputeCapabilityMajor, ordinal) +
                           attribute(cudaDevAttrComputeCapabilityMinor, ordinal));
  if (!compiler.empty()) return compiler + ", so rules cannot run, and FFTs and filters are slower";
  return has_cufft() ? "" : "cuFFT was not found, so FFTs with very long sides will fail";
}

std::unique_ptr<Device> open_gpu(const DeviceInfo& info, const DeviceOptions& options) {
  check(cudaSetDevice(info.ordinal), "starting");
  return std::make_unique<CudaDevice>(info, options);
}

std::optional<void*> current_context() {
  static auto* const get = driver_function<int(void**)>("cuCtxGetCurrent");
  void* context = nullptr;
  if (get == nullptr) return std::nullopt;
  return get(&context) == 0 ? context : nullptr;
}

void set_context(void* context) noexcept {
  static auto* const set = driver_function<int(void*)>("cuCtxSetCurrent");
  if (set != nullptr) set(context);
}

}  // namespace voxmill::internal::backend::cuda
