#pragma once

#include "cli/command.hpp"
#include "ops/operation.hpp"

namespace voxmill::internal::cli {

Command operation_command(const OperationType& type);
Command info_command();
Command convert_command();
Command run_command();
Command render_command();
Command devices_command();
Command demo_command();
Command bench_command();
// `all` must outlive it.
Command completions_command(const std::vector<Command>& all);

}  // namespace voxmill::internal::cli
