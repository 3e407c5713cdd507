// Loaded with LD_PRELOAD, it makes a GPU's context fail for good, as a display's watchdog does.
// That happens once the file that FAULT_GPU_WHEN names exists, and it then removes the file.

#include <cuda.h>
#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <thread>

namespace {

constexpr const char* trapping_kernel =
    ".version 6.3\n.target sm_75\n.address_size 64\n.visible .entry fail() { trap; }";

template <class Function, class... Arguments>
void call(const char* name, Arguments... arguments) {
  reinterpret_cast<Function*>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), name))(arguments...);
}

void fail_when(const char* file) {
  while (access(file, F_OK) != 0) usleep(1000);
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  call<decltype(cuDevicePrimaryCtxRetain)>("cuDevicePrimaryCtxRetain", &context, 0);
  call<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent", context);
  call<decltype(cuModuleLoadData)>("cuModuleLoadData", &module, trapping_kernel);
  call<decltype(cuModuleGetFunction)>("cuModuleGetFunction", &kernel, module, "fail");
  call<decltype(cuLaunchKernel)>("cuLaunchKernel", kernel, 1U, 1U, 1U, 1U, 1U, 1U, 0U, nullptr,
                                 nullptr, nullptr);
  call<decltype(cuStreamSynchronize)>("cuStreamSynchronize", nullptr);
  unlink(file);
}

[[gnu::constructor]] void start() {
  if (const char* file = std::getenv("FAULT_GPU_WHEN")) std::thread(fail_when, file).detach();
}

}  // namespace
