#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "backend/devices.hpp"
#include "cli/terminal.hpp"
#include "ops/declare/binder.hpp"

namespace voxmill::internal::cli {

// The flags of every command.
struct CommonFlags {
  std::string device = "auto";
  bool quiet = false;

  void parameters(auto& visit) {
    visit("device", device,
          "Where to compute: auto, cpu, cuda or cuda:N; for run, also cuda:all or a list");
    visit("quiet", quiet, "Print no progress or notices, only results, warnings and errors");
  }
};

// One use of a command, parsed.
struct Call {
  std::vector<std::string> operands;
  Arguments arguments;
  DeviceChoice device;
  Terminal& terminal;
  std::span<char* const> argv;

  // The flags that a declaration names, validated.
  template <class Declaration>
  Declaration flags() const {
    return picked<Declaration>(arguments);
  }
};

struct Operand {
  // What follows any but `one` may be taken with it.
  enum class Count { one, optional, any, several };

  std::string name;
  std::string help;
  Count count = Count::one;
};

struct Command {
  std::string name;
  std::string summary;
  std::string group;    // its heading in the list of commands
  std::string example;  // what follows "voxmill NAME"
  std::vector<Operand> operands;
  std::vector<Parameter> parameters;
  std::function<void(const Call&)> run;
  // It reads --device itself, which may then name several.
  bool takes_several_devices = false;
};

// Parses the arguments, runs the command that they name, and reports any error.
// Returns the exit status: 0, 1 for a failed job, or 2 for a wrong call.
int run_command_line(const std::vector<Command>& commands, int argc, char** argv);

}  // namespace voxmill::internal::cli
