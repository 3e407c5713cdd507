#include "batch/shell.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "batch/outputs.hpp"

namespace voxmill::internal::batch {
namespace {

std::string shell_word(const std::string& text) {
  const bool plain = !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 || (c != 0 && std::strchr("_-+.,/:=", c) != nullptr);
  });
  if (plain) return text;
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

std::string shell_path(const std::string& path) {
  return shell_word(path.starts_with('-') ? "./" + path : path);
}

std::string shell_flag(const std::string& name, const std::string& value) {
  return fmt::format(" --{}{}{}", name, value.starts_with('-') ? '=' : ' ', shell_word(value));
}

class Script {
 public:
  Script(const Recipe& recipe, const std::string& input, const std::string& output,
         const Arguments& read_flags)
      : recipe_(recipe), program_(program_of(recipe)), input_(input), read_flags_(read_flags) {
    for (const Destination& saved : destinations_of(recipe, output))
      names_[{saved.step, saved.output}] = shell_path(saved.path);
  }

  std::string text() {
    std::vector<bool> done(program_.size());
    std::vector<std::string> commands;
    for (StepId goal = 0; goal < program_.size(); ++goal) {
      for (const StepId step : program_.order(goal, [&](StepId one) { return done[one]; })) {
        commands.push_back(command_for(step));
        done[step] = true;
      }
    }
    if (uses_folder_) {
      commands.insert(commands.begin(), "steps=$(mktemp -d)");
      commands.emplace_back("rm -r \"$steps\"");
    }
    return fmt::to_string(fmt::join(commands, " &&\n"));
  }

 private:
  std::string file_of(StepId step, std::size_t output) {
    if (const auto found = names_.find({step, output}); found != names_.end()) return found->second;
    uses_folder_ = true;
    // NRRD keeps all of the geometry from one step to the next.
    constexpr std::array extensions{"nrrd", "csv", "tfm"};
    return fmt::format(
        "\"$steps/{}{}.{}\"", step + 1, output == 0 ? "" : fmt::format("-{}", output),
        extensions.at(static_cast<std::size_t>(program_[step].type->kind_of(output))));
  }

  std::string word_for(const Argument& argument) {
    const auto link = program_.link_of(argument);
    if (link && link->step) return file_of(*link->step, link->output);
    return shell_path(link ? input_ : argument.text);
  }

  std::string command_for(StepId step) {
    const OperationType& type = *program_[step].type;
    const bool reads_input = type.reads_input(program_[step].arguments);
    std::string operands = reads_input ? " " + word_for(program_[step].input) : "";
    std::string flags;
    for_each_argument(recipe_[step], [&](const Parameter& parameter, const Argument& argument) {
      if (!parameter.terms.operand_name.empty()) {
        for_each_listed(argument, [&](const Argument& one) { operands += " " + word_for(one); });
      } else if (parameter.is_port() && program_.link_of(argument)) {
        flags += fmt::format(" --{} {}", parameter.name, word_for(argument));
      } else if (parameter.kind != ParameterKind::flag) {
        flags += shell_flag(parameter.name, argument.text);
      } else if (argument.text == "true") {
        flags += " --" + parameter.name;
      }
    });
    for (std::size_t output = 1; output < type.outputs(); ++output) {
      if (names_.contains({step, output}) || type.kind_of(output) == ValueKind::transform)
        flags += fmt::format(" --{} {}", save_key(type, output), file_of(step, output));
    }
    for (const auto& [name, argument] : read_flags_) {
      if (reads_input && program_[step].input.text == input_link)
        flags += argument.text == "true" ? " --" + name : shell_flag(name, argument.text);
    }
    return fmt::format("voxmill {}{} {}{}", type.name, operands, file_of(step, 0), flags);
  }

  const Recipe& recipe_;
  Program program_;
  const std::string& input_;
  const Arguments& read_flags_;
  std::map<std::pair<StepId, std::size_t>, std::string> names_;
  bool uses_folder_ = false;
};

}  // namespace

std::string shell_command(const Recipe& recipe, const std::string& input, const std::string& output,
                          const Arguments& read_flags) {
  return Script(recipe, input, output, read_flags).text();
}

}  // namespace voxmill::internal::batch
