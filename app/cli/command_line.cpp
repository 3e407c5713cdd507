#include <CLI/CLI.hpp>
#include <cstdio>
#include <new>

#include "base/interruption.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"

namespace voxmill::internal::cli {
namespace {

constexpr int failed_job = 1;
constexpr int wrong_call = 2;

// CLI11 splits the words and writes the help. Values are left as text for the one validator.
class Parser {
 public:
  explicit Parser(const std::vector<Command>& commands) : commands_(commands) {
    app_.set_version_flag("--version", "voxmill " VOXMILL_VERSION, "Print the version");
    app_.set_help_flag("-h,--help", "Print this help");
    app_.require_subcommand(0, 1);
    app_.usage("Usage: voxmill COMMAND [ARGUMENTS] [FLAGS]");
    app_.footer(
        "Start with 'voxmill demo'. 'voxmill COMMAND --help' shows a command's flags and an "
        "example.");
    app_.get_formatter()->enable_footer_formatting(false);
    for (const Parameter& parameter : parameters_of<CommonFlags>()) add_flag(app_, parameter);
  }

  // Nothing if the call only asked for help or the version.
  const Command* parse(int argc, char** argv) {
    const std::vector<std::string_view> words(argv, argv + argc);
    for (const Command& command : commands_) {
      CLI::App* own = app_.add_subcommand(command.name, command.summary)->group(command.group);
      // Setting up every command's flags would take longer than many a job.
      if (std::ranges::count(words, command.name) > 0) describe(own, command);
    }
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return nullptr;
    } catch (const CLI::ParseError& error) {
      refuse_unknown_words();
      throw UsageError("{}", error.what());
    }
    if (chosen() == nullptr) {
      std::fputs(app_.help().c_str(), stderr);
      throw UsageError("no command was given");
    }
    return chosen();
  }

  std::vector<std::string> operands() const {
    std::vector<std::string> words;
    const CLI::App* subcommand = app_.get_subcommand(chosen()->name);
    for (const Operand& operand : chosen()->operands) {
      for (const std::string& word : subcommand->get_option(operand.name)->results())
        words.push_back(word);
    }
    return words;
  }

  const Arguments& arguments() const { return arguments_; }

  std::string help_hint() const {
    return fmt::format("See 'voxmill {}--help'.", chosen() ? chosen()->name + " " : "");
  }

 private:
  const Command* chosen() const {
    for (const Command& command : commands_) {
      if (app_.got_subcommand(command.name)) return &command;
    }
    return nullptr;
  }

  void describe(CLI::App* subcommand, const Command& command) {
    std::string usage = "Usage: voxmill " + command.name;
    bool taken = false;
    for (const auto& [name, help, count] : command.operands) {
      using enum Operand::Count;
      const bool is_list = count == any || count == several;
      const bool is_needed = count == one || count == several;
      CLI::Option* option = subcommand->add_option(name, help)->option_text(" ");
      option->required(is_needed && !taken);
      if (is_list) option->expected(0, CLI::detail::expected_max_vector_size)->allow_extra_args();
      taken = taken || count != one;
      usage +=
          fmt::format(fmt::runtime(is_needed ? " {}{}" : " [{}{}]"), name, is_list ? "..." : "");
    }
    for (const Parameter& parameter : flags_of<CommonFlags>(command.parameters))
      add_flag(*subcommand, parameter);
    subcommand->usage(usage + " [FLAGS]");
    subcommand->footer(
        std::string(trim(fmt::format("Example:\n  voxmill {} {}", command.name, command.example))));
  }

  void add_flag(CLI::App& app, const Parameter& parameter) {
    const std::string flag = "--" + parameter.name;
    if (parameter.kind == ParameterKind::flag) {
      app.add_flag_callback(
          flag, [this, name = parameter.name] { arguments_[name] = "true"; },
          parameter.full_help());
    } else {
      const auto keep = [this, name = parameter.name](const std::string& text) {
        arguments_[name] = text;
      };
      CLI::Option* option = app.add_option_function<std::string>(flag, keep, parameter.full_help())
                                ->option_text(parameter.placeholder());
      if (parameter.kind == ParameterKind::assignments) option->join(',');
    }
  }

  void refuse_unknown_words() const {
    const std::vector<std::string> unknown = app_.remaining(true);
    if (unknown.empty()) return;
    const std::string word = unknown.front().substr(0, unknown.front().find('='));
    std::vector<std::string> known;
    if (const Command* command = chosen()) {
      if (!word.starts_with('-'))
        throw UsageError("'{}' is one argument too many", unknown.front());
      for (const Parameter& parameter : flags_of<CommonFlags>(command->parameters))
        known.push_back("--" + parameter.name);
      throw UsageError("{} has no flag {}.{}", command->name, word, suggestion(word, known));
    }
    for (const Command& command : commands_) known.push_back(command.name);
    throw UsageError("there is no command '{}'.{}", word, suggestion(word, known));
  }

  const std::vector<Command>& commands_;
  CLI::App app_{"Voxmill convolves, deconvolves, filters and shows 3D volumes on the GPU.",
                "voxmill"};
  Arguments arguments_;
};

}  // namespace

int run_command_line(const std::vector<Command>& commands, int argc, char** argv) {
  Terminal terminal;
  Parser parser(commands);
  try {
    if (const Command* command = parser.parse(argc, argv)) {
      Call call{parser.operands(),
                parser.arguments(),
                {},
                terminal,
                {argv, static_cast<std::size_t>(argc)}};
      const auto common = call.flags<CommonFlags>();
      terminal.set_quiet(common.quiet);
      if (!command->takes_several_devices) call.device = DeviceChoice::parse(common.device);
      const Interruption interruption(&terminal);
      command->run(call);
      terminal.throw_if_cancelled();
    }
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      throw Error("cannot write to standard output");
    return 0;
  } catch (const UsageError& error) {
    terminal.error(fmt::format("{}\n{}", error.what(), parser.help_hint()));
    return wrong_call;
  } catch (const Cancelled&) {
    terminal.error("interrupted; no unfinished file was left behind");
  } catch (const std::bad_alloc&) {
    terminal.error(
        "not enough memory. Close other programs, or work on a smaller part of the volume");
  } catch (const std::exception& error) {
    terminal.error(error.what());
  }
  return failed_job;
}

}  // namespace voxmill::internal::cli
