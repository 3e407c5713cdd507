#include "cli/view_command.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "batch/flags/read_flags.hpp"
#include "batch/flags/write_flags.hpp"

namespace voxmill::internal::cli {
namespace {

constexpr const char* work_queues = "CUDA_DEVICE_MAX_CONNECTIONS";
bool chose_work_queues = false;

std::filesystem::path viewer_program() {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename("voxmill-gui");
}

bool is_set(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0';
}

}  // namespace

Command view_command(std::function<void(const Call&)> run) {
  return {.name = "view",
          .summary = "Look at a volume, and run operations on it live",
          .group = "Commands",
          .example = "stack.tif",
          .operands = {{"FILE", "The volumes and tables of points to open as layers, or saved work",
                        Operand::Count::any}},
          .parameters = flags_of<ViewFlags, OverwriteFlag, ReplaceNanFlag, ReadFlags>(),
          .run = std::move(run)};
}

std::optional<std::string> why_no_viewer() {
  if (!std::filesystem::exists(viewer_program()))
    return "this build has no viewer (VOXMILL_VIEWER is off)";
  if (!is_set("DISPLAY") && !is_set("WAYLAND_DISPLAY")) return "there is no display";
  return std::nullopt;
}

void refuse_to_view(std::string_view reason) {
  throw Error(
      "cannot open the viewer: {}. These need no window: 'voxmill render' for pictures, 'voxmill "
      "run' for recipes, 'voxmill info', and the operations in 'voxmill --help'",
      reason);
}

void ask_for_work_queues(const char* count) {
  chose_work_queues = !is_set(work_queues);
  if (chose_work_queues) setenv(work_queues, count, 1);
}

void exec_viewer(std::vector<std::string> arguments) {
  if (const auto reason = why_no_viewer()) refuse_to_view(*reason);
  std::string program = viewer_program();
  std::vector<char*> argv{program.data()};
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);
  if (chose_work_queues) unsetenv(work_queues);
  execv(program.c_str(), argv.data());
  throw Error("cannot start {}: {}", program, std::strerror(errno));
}

}  // namespace voxmill::internal::cli
