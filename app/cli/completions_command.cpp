#include <fmt/ranges.h>

#include "cli/commands.hpp"

namespace voxmill::internal::cli {
namespace {

std::vector<Parameter> all_flags(const Command& command) {
  return flags_of<CommonFlags>(command.parameters);
}

std::string bash_script(const std::vector<Command>& commands) {
  std::string names;
  std::string flags;
  std::string choices;
  for (const Command& command : commands) {
    names += command.name + " ";
    flags += fmt::format("    {}) words='--help", command.name);
    for (const Parameter& parameter : all_flags(command)) {
      flags += " --" + parameter.name;
      if (parameter.choices.empty()) continue;
      choices += fmt::format("    '{} --{}') words='{}' ;;\n", command.name, parameter.name,
                             fmt::join(parameter.choices, " "));
    }
    flags += "' ;;\n";
  }
  return fmt::format(R"(_voxmill() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=
  [[ $word == -* ]] && case ${{COMP_WORDS[1]}} in
{}  esac
  case "${{COMP_WORDS[1]}} ${{COMP_WORDS[COMP_CWORD-1]}}" in
{}  esac
  [ "$COMP_CWORD" = 1 ] && words='{}--help --version'
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _voxmill voxmill)",
                     flags, choices, names);
}

// zsh loads it by its name, _voxmill, and runs bash's function in its own way.
std::string zsh_script(const std::vector<Command>& commands) {
  std::string script = bash_script(commands);
  for (std::size_t at = 0; (at = script.find("_voxmill", at)) != std::string::npos; at += 8)
    script.insert(at + 8, "_words");
  return "#compdef voxmill\nautoload -U +X bashcompinit && bashcompinit\n" + script +
         "\n_bash_complete -o default -F _voxmill_words";
}

std::string fish_word(std::string_view text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return word + "'";
}

std::string fish_script(const std::vector<Command>& commands) {
  std::vector<std::string> lines;
  for (const Command& command : commands) {
    lines.push_back(fmt::format("complete -c voxmill -n __fish_use_subcommand -f -a {} -d {}",
                                command.name, fish_word(command.summary)));
    for (const Parameter& parameter : all_flags(command)) {
      std::string value = parameter.kind == ParameterKind::flag ? "" : " -r";
      if (!parameter.choices.empty())
        value = fmt::format(" -x -a '{}'", fmt::join(parameter.choices, " "));
      lines.push_back(
          fmt::format("complete -c voxmill -n '__fish_seen_subcommand_from {}' -l {}{} -d {}",
                      command.name, parameter.name, value, fish_word(parameter.help)));
    }
  }
  return fmt::format("{}", fmt::join(lines, "\n"));
}

}  // namespace

Command completions_command(const std::vector<Command>& all) {
  return {.name = "completions",
          .summary = "Print the script with which a shell completes commands and flags",
          .group = "Commands",
          .example = "bash > ~/.local/share/bash-completion/completions/voxmill",
          .operands = {{"SHELL", "bash, zsh or fish"}},
          .run = [&all](const Call& call) {
            const std::map<std::string, decltype(&bash_script)> scripts{
                {"bash", bash_script}, {"fish", fish_script}, {"zsh", zsh_script}};
            const auto found = scripts.find(call.operands.at(0));
            if (found == scripts.end())
              throw UsageError("SHELL must be bash, zsh or fish, not '{}'", call.operands[0]);
            call.terminal.print(found->second(all));
          }};
}

}  // namespace voxmill::internal::cli
