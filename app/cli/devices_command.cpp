#include "cli/commands.hpp"

namespace voxmill::internal::cli {

Command devices_command() {
  return {.name = "devices",
          .summary = "List the GPUs and the CPU that --device can name",
          .group = "Commands",
          .run = [](const Call& call) {
            const DeviceList list = list_devices();
            for (const DeviceInfo& device : list.devices) {
              call.terminal.print(fmt::format("{:8}{}, {}, {}", device.id(), device.name,
                                              to_string(device.memory), device.details));
              if (const std::string missing = missing_libraries(device); !missing.empty())
                call.terminal.warning(missing);
            }
            if (!list.why_no_gpu.empty())
              call.terminal.print("No GPU is available: " + list.why_no_gpu + ".");
          }};
}

}  // namespace voxmill::internal::cli
