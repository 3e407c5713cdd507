#include "batch/recipe_file.hpp"

#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <set>
#include <sstream>

#include "base/text.hpp"
#include "io/names.hpp"
#include "io/output_file.hpp"
#include "io/value_files.hpp"
#include "ops/operations.hpp"

namespace voxmill::internal::batch {
namespace {

namespace fs = std::filesystem;

constexpr int recipe_version = 1;
constexpr Bytes largest_recipe = mebibytes(1);
constexpr std::size_t most_steps = 10'000;
constexpr int most_dots = 8;

// The first line with a key of more parts than any recipe has, or 0. toml++ limits the depth of
// brackets but not of keys, and would overflow the stack.
Index line_with_deep_key(std::string_view text) {
  int dots = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '#') at = std::min(text.find('\n', at), text.size()) - 1;
    if (letter == ',' || letter == '\n') dots = 0;
    if (letter == '.' && ++dots > most_dots)
      return 1 + std::ranges::count(text.substr(0, at), '\n');
    if (letter != '"' && letter != '\'') continue;
    const std::string quote(text.substr(at).starts_with(std::string(3, letter)) ? 3 : 1, letter);
    for (at += quote.size(); at < text.size() && !text.substr(at).starts_with(quote); ++at) {
      if (letter == '"' && text[at] == '\\') ++at;
    }
    // A long string may end in quotes of its own.
    while (quote.size() == 3 && at + 1 < text.size() && text[at + 1] == letter) ++at;
  }
  return 0;
}

std::optional<std::string> scalar_text(const toml::node& node) {
  if (const auto* text = node.as_string()) return text_as_bytes(text->get());
  if (const auto* integer = node.as_integer()) return fmt::format("{}", integer->get());
  if (const auto* real = node.as_floating_point()) return fmt::format("{}", real->get());
  if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
  return std::nullopt;
}

class RecipeParser {
 public:
  RecipeParser(const fs::path& path, Files& files, Monitor& monitor)
      : path_(path), files_(files), monitor_(monitor) {}

  Recipe parse(std::string_view text) {
    if (const Index line = line_with_deep_key(text)) {
      throw UsageError("{}, line {}: a key has more than {} dots. Put text in quotes",
                       path_.string(), line, most_dots);
    }
    toml::table root;
    try {
      root = toml::parse(text);
    } catch (const toml::parse_error& error) {
      refuse(error.source(), error.description());
    }
    check_version(root);
    for (const auto& [key, value] : root) {
      if (key != "version" && key != "step") refuse_key(key, "a recipe", {"version", "step"});
    }
    const toml::node* steps = root.get("step");
    if (steps == nullptr) refuse(root.source(), "there are no steps. Begin each with [[step]]");
    if (!steps->is_array_of_tables())
      refuse(steps->source(), "begin each step with [[step]], in double brackets");
    const toml::array& tables = *steps->as_array();
    if (tables.size() > most_steps) {
      refuse(tables[most_steps].source(),
             fmt::format("a recipe has at most {} steps. Split it in two", most_steps));
    }
    for (const toml::node& step : tables) note_id(*step.as_table());
    Recipe recipe;
    for (const toml::node& step : tables) recipe.push_back(read_step(*step.as_table()));
    validate(recipe, tables);
    return recipe;
  }

 private:
  [[noreturn]] void refuse(const toml::source_region& where, std::string_view message) const {
    throw UsageError("{}, line {}: {}", path_.string(), std::max(where.begin.line, 1U), message);
  }

  [[noreturn]] void refuse_key(const toml::key& key, std::string_view owner,
                               const std::vector<std::string>& known) const {
    std::string hint = suggestion(key.str(), known);
    if (hint.empty()) hint = fmt::format(" Its keys are {}.", fmt::join(known, ", "));
    refuse(key.source(), fmt::format("{} has no key '{}'.{}", owner, key.str(), hint));
  }

  void check_version(const toml::table& root) const {
    const toml::node* version = root.get("version");
    if (version == nullptr) refuse(root.source(), "a recipe must begin with 'version = 1'");
    if (version->value_exact<std::int64_t>().value_or(0) < 1)
      refuse(version->source(),
             "the version is a whole number without quotes. Write 'version = 1'");
    if (version->value_exact<std::int64_t>() != recipe_version) {
      refuse(version->source(),
             "this program reads only recipes with 'version = 1'. A later version needs a newer "
             "Voxmill");
    }
  }

  const OperationType& operation_of(const toml::table& table) const {
    const auto* name = table.get_as<std::string>("op");
    if (name == nullptr) refuse(table.source(), "a step needs an operation: op = \"NAME\"");
    try {
      return operation_named(name->get());
    } catch (const UsageError& error) {
      refuse(name->source(), error.what());
    }
  }

  // A list stands for a flag's values between commas, and the table of `set` for such NAME=VALUE.
  std::string text_of(const toml::key& key, const toml::node& value) const {
    std::vector<std::string> pieces;
    const auto add = [&](const toml::node& node) {
      const auto text = scalar_text(node);
      if (!text) {
        refuse(node.source(),
               fmt::format("'{}' must be a number, a string, true, false or a list of those",
                           key.str()));
      }
      pieces.push_back(*text);
    };
    if (const toml::array* list = value.as_array()) {
      for (const toml::node& element : *list) add(element);
    } else if (const toml::table* named = key == "set" ? value.as_table() : nullptr) {
      for (const auto& [name, element] : *named) {
        add(element);
        pieces.back() = fmt::format("{}={}", name.str(), pieces.back());
      }
    } else {
      add(value);
    }
    return fmt::format("{}", fmt::join(pieces, ","));
  }

  void note_id(const toml::table& table) {
    const toml::node* node = table.get("id");
    if (node == nullptr) return;
    const std::string id = scalar_text(*node).value_or("");
    if (!is_id(id) || "@" + id == input_link)
      refuse(node->source(), "an id is made of letters, digits, - and _, and is not 'input'");
    if (!ids_.insert(id).second)
      refuse(node->source(),
             fmt::format("an earlier step has the id '{}' too. Give each its own", id));
  }

  Argument anchored(const Parameter& parameter, Argument argument) const {
    if (!names_port(parameter, argument) || argument.text == input_link) return argument;
    const fs::path file = path_.parent_path() / argument.text;
    if (!looks_like_link(argument.text)) return file.string();
    std::error_code unreadable;
    if (ids_.contains(argument.text.substr(1)) || !fs::exists(file, unreadable)) return argument;
    return looks_like_link(file.native()) ? "./" + file.string() : file.string();
  }

  void spell_out(const Parameter& parameter, const toml::node& value, Argument& argument) const {
    files_.note_text(path_.parent_path() / argument.text);
    try {
      argument.text = parameter.spelt_out(argument.text, path_.parent_path(), "");
    } catch (const Error& error) {
      refuse_flag(value.source(), error);
    }
  }

  // The validator speaks of flags.
  [[noreturn]] void refuse_flag(const toml::source_region& where, const Error& error) const {
    const std::string_view message = error.what();
    refuse(where, message.substr(message.starts_with("--") ? 2 : 0));
  }

  // A list of files, and not of a flag's values.
  Argument list_of(const Parameter& parameter, const toml::key& key,
                   const toml::node& value) const {
    const toml::array* list = value.as_array();
    if (list == nullptr || list->empty()) return anchored(parameter, text_of(key, value));
    Argument argument = anchored(parameter, text_of(key, list->front()));
    for (std::size_t i = 1; i < list->size(); ++i)
      argument.more.push_back(anchored(parameter, text_of(key, (*list)[i])));
    return argument;
  }

  // What follows the first of several inputs goes to the operands, as on the command line.
  void read_input(const OperationType& type, const toml::key& key, const toml::node& value,
                  RecipeStep& step) const {
    if (!type.reads_input(step.arguments))
      refuse(value.source(), "a step with a size of its own reads no input. Leave out one of them");
    step.input = list_of(input_parameter(), key, value);
    if (step.input.text.empty())
      refuse(value.source(), R"(input must be "@input", "@ID" or a file)");
    const std::vector<const Parameter*> operands = type.operands();
    std::vector<Argument> rest = std::exchange(step.input.more, {});
    for (const Parameter* operand : operands) {
      if (rest.empty() || step.arguments.contains(operand->name)) break;
      Argument& argument = step.arguments[operand->name] = rest.front();
      rest.erase(rest.begin());
      if (operand->is_list) argument.more = std::exchange(rest, {});
    }
    if (!rest.empty())
      refuse(value.source(), fmt::format("{} does not take so many inputs", type.name));
  }

  void read_save(const OperationType& type, std::size_t output, const toml::node& value,
                 RecipeStep& step) {
    const std::string name = value.value_or(std::string());
    if (name.find('/') != std::string::npos || name.find('.') == std::string::npos ||
        name.find('\0') != std::string::npos) {
      refuse(value.source(), fmt::format("{} must be the end of a file's name, with its extension "
                                         "and no folder, such as \"smooth.tif\"",
                                         save_key(type, output)));
    }
    if (!saved_.insert(name).second)
      refuse(value.source(), fmt::format("an earlier step is saved as '{}' too", name));
    try {
      check_value_name(name, type.kind_of(output));
      if (type.kind_of(output) == ValueKind::volume) can_hold(name, DType::float32);
    } catch (const UsageError& error) {
      refuse(value.source(), error.what());
    }
    step.saves[output] = name;
  }

  RecipeStep read_step(const toml::table& table) {
    const OperationType& type = operation_of(table);
    RecipeStep step{type.name, {}};
    std::vector<std::string> known{"op", "id"};
    if (type.takes_input) known.emplace_back("input");
    for (std::size_t output = 0; output < type.outputs(); ++output) {
      if (const toml::node* name = table.get(known.emplace_back(save_key(type, output))))
        read_save(type, output, *name, step);
    }
    for (const Parameter& parameter : type.parameters) known.push_back(parameter.name);
    for (const auto& [key, value] : table) {
      if (std::ranges::find(known, key.str()) == known.end()) refuse_key(key, type.name, known);
      if (key == "id") step.label = text_of(key, value);
      if (const Parameter* parameter = type.parameter(key.str())) {
        step.arguments[parameter->name] = parameter->is_list
                                              ? list_of(*parameter, key, value)
                                              : anchored(*parameter, text_of(key, value));
        if (parameter->spelt_out) spell_out(*parameter, value, step.arguments[parameter->name]);
      }
    }
    if (const auto input = table.find("input"); input != table.end())
      read_input(type, input->first, input->second, step);
    return step;
  }

  void validate(const Recipe& recipe, const toml::array& tables) const {
    Program program = program_of(recipe);
    for (StepId step = 0; step < program.size(); ++step) {
      try {
        program.check(step, files_, monitor_);
      } catch (const Cancelled&) {
        throw;
      } catch (const Error& error) {
        refuse_flag(place_of(error.parameter, tables[step]), error);
      }
    }
    std::vector<bool> sound(program.size());
    try {
      for (StepId step = 0; step < program.size(); ++step) {
        for (const StepId other : program.order(step, [&](StepId one) { return sound[one]; }))
          sound[other] = true;
      }
    } catch (const Cycle& cycle) {
      refuse(place_of(cycle.parameter, tables[cycle.step]), cycle.what());
    }
  }

  static const toml::source_region& place_of(std::string_view key, const toml::node& step) {
    const toml::node* value = step.as_table()->get(key);
    return (value ? *value : step).source();
  }

  const fs::path& path_;
  Files& files_;
  Monitor& monitor_;
  std::set<std::string> ids_;
  std::set<std::string> saved_;
};

std::string toml_string(const std::string& text, toml::format_flags more = {}) {
  std::ostringstream stream;
  stream << toml::toml_formatter(toml::value<std::string>(bytes_as_text(text)),
                                 toml::format_flags::allow_unicode_strings | more);
  return stream.str();
}

std::optional<std::string> toml_number(std::string_view text) {
  if (const auto integer = parse_integer(text)) return fmt::format("{}", *integer);
  const auto real = parse_real(text);
  // Written without an exponent, a huge one would be an integer too large for TOML.
  if (real) return std::abs(*real) < 1e15 ? fmt::format("{}", *real) : fmt::format("{:e}", *real);
  return std::nullopt;
}

std::string toml_value(const Parameter& parameter, const Argument& argument,
                       const fs::path& folder) {
  const std::string& text = argument.text;
  if (names_file(parameter, argument)) {
    const std::string path = fs::proximate(fs::absolute(text), fs::absolute(folder / "."));
    return toml_string(looks_like_link(path) ? "./" + path : path);
  }
  if (parameter.spelt_out) {
    // TOML would drop a line break that came first.
    const std::string whole = parameter.spelt_out(text, "", folder / ".");
    return toml_string(whole, whole.starts_with('\n')
                                  ? toml::format_flags::none
                                  : toml::format_flags::allow_multi_line_strings);
  }
  if (parameter.kind == ParameterKind::flag && (text == "true" || text == "false")) return text;
  if (parameter.kind == ParameterKind::text || parameter.kind == ParameterKind::choice)
    return toml_string(text);
  std::vector<std::string> numbers;
  for (const std::string_view piece : split(text, ',')) {
    const auto number = toml_number(piece);
    if (!number) return toml_string(text);
    numbers.push_back(*number);
  }
  return numbers.size() == 1 ? numbers[0] : fmt::format("[{}]", fmt::join(numbers, ", "));
}

}  // namespace

Recipe parse_recipe(std::string_view text, const fs::path& path, Files& files, Monitor& monitor) {
  return RecipeParser(path, files, monitor).parse(text);
}

Recipe read_recipe(const fs::path& path, Files& files, Monitor& monitor) {
  std::ifstream file(path, std::ios::binary);
  std::string text(largest_recipe.as_size_t() + 1, '\0');
  if (file) file.read(text.data(), std::ssize(text));
  if (!file.is_open() || file.bad())
    throw Error("cannot read the recipe '{}': {}", path.string(), std::strerror(errno));
  if (!file.eof()) {
    throw UsageError("'{}' is too large for a recipe, which is a TOML file of at most {}",
                     path.string(), to_string(largest_recipe));
  }
  text.resize(static_cast<std::size_t>(file.gcount()));
  files.note_text(path);
  return parse_recipe(text, path, files, monitor);
}

std::string recipe_text(const Recipe& recipe, const fs::path& folder) {
  std::string text = fmt::format("version = {}\n", recipe_version);
  for (const RecipeStep& step : recipe) {
    text += fmt::format("\n[[step]]\nop = {}\n", toml_string(step.operation));
    const auto add = [&](const Parameter& parameter, const Argument& argument) {
      std::vector<std::string> values;
      for_each_listed(argument, [&](const Argument& one) {
        values.push_back(toml_value(parameter, one, folder));
      });
      const std::string joined = fmt::to_string(fmt::join(values, ", "));
      text += fmt::format("{} = {}\n", parameter.name,
                          values.size() == 1 ? joined : "[" + joined + "]");
    };
    if (!step.label.empty()) text += fmt::format("id = {}\n", toml_string(step.label));
    if (!step.input.text.empty()) add(input_parameter(), step.input);
    for_each_argument(step, add);
    for (const auto& [output, name] : step.saves)
      text += fmt::format("{} = {}\n", save_key(operation_named(step.operation), output),
                          toml_string(name));
  }
  return text;
}

void write_recipe(const fs::path& path, const Recipe& recipe, const WriteOptions& options) {
  write_text(path, recipe_text(recipe, fs::absolute(path).parent_path()), options);
}

}  // namespace voxmill::internal::batch
