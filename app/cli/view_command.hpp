#pragma once

#include "cli/command.hpp"

// `voxmill view` is declared here for both programs: voxmill hands the call to voxmill-gui, so that
// it links no OpenGL itself.

namespace voxmill::internal::cli {

struct ViewFlags {
  std::optional<std::string> recipe;
  std::optional<std::string> rule;
  std::optional<std::string> size;
  std::optional<std::string> screenshot;
  bool no_interop = false;
  bool benchmark = false;

  void parameters(auto& visit) {
    visit("recipe", recipe, "Start with this recipe's steps");
    visit("rule", rule,
          "Run this update rule: a file, a name from the gallery, or the rule itself");
    visit("size", size, "The sides of its grid, where there is no FILE",
          otherwise("128 on a GPU, and 64 on the CPU"));
    visit("screenshot", screenshot, "Run the steps, save the window as this PNG file, and exit");
    visit("no-interop", no_interop, "Bring pictures from the GPU to OpenGL through the host");
    visit("benchmark", benchmark,
          "Time the window on FILE, or on 512 x 512 x 512 voxels, and exit");
  }
};

Command view_command(std::function<void(const Call&)> run);

// Nothing if a window can be opened.
std::optional<std::string> why_no_viewer();
// Throws an Error that gives the reason, and names the commands that need no window.
[[noreturn]] void refuse_to_view(std::string_view reason);

// Replaces this process with `voxmill-gui ARGUMENTS...`.
[[noreturn]] void exec_viewer(std::vector<std::string> arguments);

// Of CUDA, unless the user has. The viewer does not inherit it.
void ask_for_work_queues(const char* count);

}  // namespace voxmill::internal::cli
