#pragma once

#include "batch/recipe.hpp"

namespace voxmill::internal::batch {

// Commands for a POSIX shell that do what the recipe does. `read_flags` go to those that read
// `input`.
std::string shell_command(const Recipe& recipe, const std::string& input, const std::string& output,
                          const Arguments& read_flags = {});

}  // namespace voxmill::internal::batch
