#include "backend/devices.hpp"
#include "cli/commands.hpp"
#include "cli/view_command.hpp"
#include "ops/operations.hpp"

int main(int argc, char** argv) {
  using namespace voxmill::internal::cli;
  if (const auto status = serve_as_compiler({argv + 1, argv + argc})) return *status;
  // CUDA sets up eight work queues unless told otherwise, which doubles the time it takes to start.
  ask_for_work_queues("2");
  std::vector<Command> commands{
      demo_command(),
      view_command([](const Call& call) { exec_viewer({call.argv.begin() + 1, call.argv.end()}); }),
      render_command(),
      info_command(),
      convert_command(),
      run_command(),
      devices_command(),
      bench_command(),
  };
  commands.push_back(completions_command(commands));
  for (const OperationType& type : operations()) commands.push_back(operation_command(type));
  return run_command_line(commands, argc, argv);
}
