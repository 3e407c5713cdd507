#pragma once

#include "batch/recipe.hpp"

namespace voxmill::internal::batch {

// Reads version 1, with paths relative to the recipe, and checks every step, for which it opens the
// files that they name. A mistake is a UsageError that names its line.
Recipe read_recipe(const std::filesystem::path& path, Files& files, Monitor& monitor);
// The same from text. `path` names it in messages and anchors its paths.
Recipe parse_recipe(std::string_view text, const std::filesystem::path& path, Files& files,
                    Monitor& monitor);

// The TOML of a recipe that will stand in `folder`.
std::string recipe_text(const Recipe& recipe, const std::filesystem::path& folder);
void write_recipe(const std::filesystem::path& path, const Recipe& recipe,
                  const WriteOptions& options);

}  // namespace voxmill::internal::batch
