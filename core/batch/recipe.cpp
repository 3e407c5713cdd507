#include "batch/recipe.hpp"

#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>

#include "base/text.hpp"
#include "ops/operations.hpp"
#include "exec/engine.hpp"
#include "io/output_file.hpp"

namespace voxmill::internal::batch {
namespace {

namespace fs = std::filesystem;

constexpr int recipe_version = 1;
constexpr Bytes largest_recipe = mebibytes(1);

const Parameter* find_parameter(const OperationType& type, std::string_view name) {
  const auto found = std::ranges::find(type.parameters, name, &Parameter::name);
  return found == type.parameters.end() ? nullptr : &*found;
}

std::optional<std::string> scalar_text(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return fmt::format("{}", integer->get());
  if (const auto* real = node.as_floating_point()) return fmt::format("{}", real->get());
  if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
  return std::nullopt;
}

class RecipeParser {
 public:
  RecipeParser(const fs::path& path, const VolumeLoader& load) : path_(path), load_(load) {}

  Recipe parse(std::string_view text) const {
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
    Recipe recipe;
    for (const toml::node& step : *steps->as_array()) recipe.push_back(read_step(*step.as_table()));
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

  // A list stands for a flag's values between commas.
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
    } else {
      add(value);
    }
    return fmt::format("{}", fmt::join(pieces, ","));
  }

  RecipeStep read_step(const toml::table& table) const {
    const OperationType& type = operation_of(table);
    RecipeStep step{type.name, {}};
    for (const auto& [key, value] : table) {
      if (key == "op") continue;
      const Parameter* parameter = find_parameter(type, key.str());
      if (parameter == nullptr) {
        std::vector<std::string> known{"op"};
        for (const Parameter& other : type.parameters) known.push_back(other.name);
        refuse_key(key, type.name, known);
      }
      Argument argument = text_of(key, value);
      if (names_file(*parameter, argument))
        argument.text = (path_.parent_path() / argument.text).string();
      step.arguments[parameter->name] = argument;
    }
    validate(type, step, table);
    return step;
  }

  void validate(const OperationType& type, const RecipeStep& step, const toml::table& table) const {
    try {
      type.configure(step.arguments, load_);
    } catch (const Cancelled&) {
      throw;
    } catch (const Error& error) {
      // The validator speaks of flags, and a reader of files.
      std::string message = error.what();
      const toml::node* culprit = &table;
      for (const auto& [name, argument] : step.arguments) {
        const bool its_file = names_file(*find_parameter(type, name), argument) &&
                              message.find(argument.text) != std::string::npos;
        if (its_file || message.starts_with("--" + name + " ")) culprit = table.get(name);
      }
      if (message.starts_with("--")) message.erase(0, 2);
      refuse(culprit->source(), message);
    }
  }

  const fs::path& path_;
  const VolumeLoader& load_;
};

std::string toml_string(const std::string& text) {
  std::ostringstream stream;
  stream << toml::toml_formatter(toml::value<std::string>(text),
                                 toml::format_flags::allow_unicode_strings);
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
  if (names_file(parameter, argument))
    return toml_string(fs::proximate(fs::absolute(text), fs::absolute(folder / ".")).string());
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

// Calls visit(parameter, argument) for what the step gives, in the order of the declaration.
template <class Visit>
void for_each_argument(const RecipeStep& step, const Visit& visit) {
  for (const Parameter& parameter : operation_named(step.operation).parameters) {
    const auto found = step.arguments.find(parameter.name);
    if (found == step.arguments.end()) continue;
    if (found->second.text.empty() && found->second.volume) {
      throw Error("the {} of {} exists only in memory. Save it as a file first", parameter.name,
                  step.operation);
    }
    visit(parameter, found->second);
  }
}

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

}  // namespace

bool names_file(const Parameter& parameter, const Argument& argument) {
  return parameter.kind == ParameterKind::volume && !argument.text.empty() &&
         (parameter.is_path == nullptr || parameter.is_path(argument.text));
}

Recipe parse_recipe(std::string_view text, const fs::path& path, const VolumeLoader& load) {
  return RecipeParser(path, load).parse(text);
}

Recipe read_recipe(const fs::path& path, const VolumeLoader& load) {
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
  return parse_recipe(text, path, load);
}

std::string recipe_text(const Recipe& recipe, const fs::path& folder) {
  std::string text = fmt::format("version = {}\n", recipe_version);
  for (const RecipeStep& step : recipe) {
    text += fmt::format("\n[[step]]\nop = {}\n", toml_string(step.operation));
    for_each_argument(step, [&](const Parameter& parameter, const Argument& argument) {
      text += fmt::format("{} = {}\n", parameter.name, toml_value(parameter, argument, folder));
    });
  }
  return text;
}

void write_recipe(const fs::path& path, const Recipe& recipe, const WriteOptions& options) {
  write_text(path, recipe_text(recipe, fs::absolute(path).parent_path()), options);
}

std::string shell_command(const Recipe& recipe, const std::string& input, const std::string& output,
                          const Arguments& read_flags) {
  std::vector<std::string> commands;
  // NRRD keeps all of the geometry from one step to the next.
  const auto between = [](std::size_t step) { return fmt::format("\"$steps/{}.nrrd\"", step); };
  if (recipe.size() > 1) commands.emplace_back("steps=$(mktemp -d)");
  for (std::size_t i = 0; i < recipe.size(); ++i) {
    std::string command = fmt::format("voxmill {} {} {}", recipe[i].operation,
                                      i == 0 ? shell_path(input) : between(i),
                                      i + 1 == recipe.size() ? shell_path(output) : between(i + 1));
    for_each_argument(recipe[i], [&](const Parameter& parameter, const Argument& argument) {
      if (parameter.kind != ParameterKind::flag) {
        command += shell_flag(parameter.name, argument.text);
      } else if (argument.text == "true") {
        command += " --" + parameter.name;
      }
    });
    if (i == 0) {
      for (const auto& [name, argument] : read_flags)
        command += argument.text == "true" ? " --" + name : shell_flag(name, argument.text);
    }
    commands.push_back(command);
  }
  if (recipe.size() > 1) commands.emplace_back("rm -r \"$steps\"");
  return fmt::format("{}", fmt::join(commands, " &&\n"));
}

Operations configure(const Recipe& recipe, const VolumeLoader& load) {
  Operations steps;
  for (const RecipeStep& step : recipe)
    steps.push_back(operation_named(step.operation).configure(step.arguments, load));
  return steps;
}

Geometry output_geometry(const Operations& steps, const Geometry& input) {
  Geometry geometry = input;
  for (const auto& step : steps) geometry = step->footprint(geometry).output;
  return geometry;
}

Volume process(Device& device, const Operations& steps, const Volume& input,
               const ProcessOptions& options, Monitor& monitor) {
  const auto run = [&](std::size_t i, const Volume& from) {
    ProcessOptions own = options;
    if (i > 0) own.replace_nan.reset();
    if (i + 1 < steps.size()) own.dtype = DType::float32;
    try {
      return process(device, *steps.at(i), from, own, monitor);
    } catch (const OutOfMemory&) {
      return process_in_tiles(device, *steps.at(i), from, own, monitor);
    }
  };
  Volume result = run(0, input);
  for (std::size_t i = 1; i < steps.size(); ++i) result = run(i, result);
  return result;
}

}  // namespace voxmill::internal::batch
