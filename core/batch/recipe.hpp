#pragma once

#include <filesystem>

#include "exec/program.hpp"

namespace voxmill::internal::batch {

// One operation with its flags as a user would type them. Paths are as the process sees them.
struct RecipeStep {
  std::string operation;
  Arguments arguments;
  // Its `id`, by which other steps name it; it may have none.
  std::string label{};
  // Empty for the step before.
  Argument input{};
  // The ends of the names under which its outputs are saved, by their number.
  std::map<std::size_t, std::string> saves{};

  friend bool operator==(const RecipeStep&, const RecipeStep&) = default;
};

using Recipe = std::vector<RecipeStep>;

// With the same steps in the same order, none of them checked yet.
Program program_of(const Recipe& recipe);
std::shared_ptr<const Program> checked_program(const Recipe& recipe, Files& files,
                                               Monitor& monitor);

// "save", or "save-NAME" for a further output.
std::string save_key(const OperationType& type, std::size_t output);
// The recipe with the default of each parameter that it leaves out.
Recipe resolved(Recipe recipe);
// Whether this argument is the path of a file.
bool names_file(const Parameter& parameter, const Argument& argument);
// What `input` takes.
const Parameter& input_parameter();
// Calls visit(parameter, argument) for what the step gives, in the order of the declaration.
// Throws if one exists only in memory.
void for_each_argument(const RecipeStep& step,
                       const std::function<void(const Parameter&, const Argument&)>& visit);

}  // namespace voxmill::internal::batch
