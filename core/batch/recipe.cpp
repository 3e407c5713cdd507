#include "batch/recipe.hpp"

#include <algorithm>
#include <set>

#include "ops/operations.hpp"

namespace voxmill::internal::batch {
namespace {

bool mentions(const RecipeStep& step, const std::string& link) {
  bool found = false;
  for (const auto& [name, argument] : step.arguments)
    for_each_listed(argument, [&](const Argument& one) { found = found || one.text == link; });
  return found;
}

}  // namespace

Program program_of(const Recipe& recipe) {
  Program program;
  // The steps that give a volume, and those that owe nothing to the recipe's input.
  std::vector<std::string> volumes;
  std::set<std::string> apart;
  for (const RecipeStep& step : recipe) {
    const OperationType& type = operation_named(step.operation);
    Argument input = step.input;
    if (input == Argument()) {
      // A PSF that was made for this step is not also what it works on.
      const auto before = std::ranges::find_if(
          volumes.rbegin(), volumes.rend(),
          [&](const std::string& link) { return !apart.contains(link) || !mentions(step, link); });
      input = before == volumes.rend() ? std::string(input_link) : *before;
    }
    const std::string link =
        "@" + program[program.add({&type, step.arguments, input, step.label})].id;
    if (type.gives == ValueKind::volume) volumes.push_back(link);
    if (!type.reads_input(step.arguments) || !input.text.starts_with('@') ||
        apart.contains(input.text))
      apart.insert(link);
  }
  return program;
}

std::shared_ptr<const Program> checked_program(const Recipe& recipe, Files& files,
                                               Monitor& monitor) {
  auto program = std::make_shared<Program>(program_of(recipe));
  for (StepId step = 0; step < program->size(); ++step) program->check(step, files, monitor);
  return program;
}

std::string save_key(const OperationType& type, std::size_t output) {
  if (output == 0) return "save";
  const FurtherOutput& further = type.further_outputs.at(output - 1);
  return further.flag.empty() ? "save-" + further.name : further.flag;
}

Recipe resolved(Recipe recipe) {
  for (RecipeStep& step : recipe) {
    for (const Parameter& parameter : operation_named(step.operation).parameters) {
      if (!parameter.default_text.empty())
        step.arguments.emplace(parameter.name, parameter.default_text);
    }
  }
  return recipe;
}

bool names_file(const Parameter& parameter, const Argument& argument) {
  return names_port(parameter, argument) && !looks_like_link(argument.text);
}

const Parameter& input_parameter() {
  static const Parameter input{.name = "input",
                               .help = "The volume that this step works on",
                               .kind = ParameterKind::volume,
                               .terms = otherwise("the step before")};
  return input;
}

void for_each_argument(const RecipeStep& step,
                       const std::function<void(const Parameter&, const Argument&)>& visit) {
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

}  // namespace voxmill::internal::batch
