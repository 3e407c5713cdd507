#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backend/device.hpp"
#include "base/monitor.hpp"

namespace voxmill::internal::backend {

struct DeviceList {
  std::vector<DeviceInfo> devices;  // GPUs first; the CPU is always last
  std::string why_no_gpu;           // empty if there is one
};

DeviceList list_devices();

// What a GPU lacks to run at full speed, or "". It loads libraries, which takes a moment.
std::string missing_libraries(const DeviceInfo& gpu);

// If the arguments ask this process to compile kernels for another, does so, and gives its status.
std::optional<int> serve_as_compiler(std::span<char*> arguments);

// What --device asks for.
struct DeviceChoice {
  std::optional<DeviceKind> kind;  // nothing for "auto"
  int ordinal = 0;

  // Reads auto, cpu, cuda or cuda:N. Throws UsageError.
  static DeviceChoice parse(std::string_view text);
};

// "auto" takes the first GPU that works, or else the CPU, with a notice that says why.
std::unique_ptr<Device> open_device(DeviceChoice choice, Monitor& monitor,
                                    const DeviceOptions& options = {});

// Gives the thread its current GPU back at the end of a scope, for a caller that uses CUDA itself.
class CallersGpu {
 public:
  // Without `uses_cuda` it does nothing, and so leaves the driver asleep.
  explicit CallersGpu(bool uses_cuda);
  CallersGpu(const CallersGpu&) = delete;
  CallersGpu& operator=(const CallersGpu&) = delete;
  ~CallersGpu();

 private:
  std::optional<void*> context_;
};

}  // namespace voxmill::internal::backend
