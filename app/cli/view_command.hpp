#pragma once

#include "cli/command.hpp"

// `voxmill view` is declared here for both programs: voxmill hands the call to voxmill-gui, so that
// it links no OpenGL itself.

namespace voxmill::internal {

struct ViewFlags {
  std::optional<std::string> screenshot;

  void parameters(auto& visit) {
    visit("screenshot", screenshot, "Draw the window, save it as this PNG file, and exit");
  }
};

Command view_command(std::function<void(const Call&)> run);

// Nothing if a window can be opened.
std::optional<std::string> why_no_viewer();

// Replaces this process with `voxmill-gui ARGUMENTS...`.
[[noreturn]] void exec_viewer(std::vector<std::string> arguments);

}  // namespace voxmill::internal
