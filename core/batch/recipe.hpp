#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "io/io.hpp"
#include "ops/operation.hpp"
#include "exec/process.hpp"

namespace voxmill::internal::batch {

// One operation with its flags as a user would type them. Paths are as the process sees them.
struct RecipeStep {
  std::string operation;
  Arguments arguments;

  friend bool operator==(const RecipeStep&, const RecipeStep&) = default;
};

using Recipe = std::vector<RecipeStep>;
using Operations = std::vector<std::unique_ptr<Operation>>;

// Reads version 1, with paths relative to the recipe, and checks every step: `load` gets the files
// that they name. A mistake is a UsageError that names its line.
Recipe read_recipe(const std::filesystem::path& path, const VolumeLoader& load);
// The same from text. `path` names it in messages and anchors its paths.
Recipe parse_recipe(std::string_view text, const std::filesystem::path& path,
                    const VolumeLoader& load);

// The TOML of a recipe that will stand in `folder`.
std::string recipe_text(const Recipe& recipe, const std::filesystem::path& folder);
void write_recipe(const std::filesystem::path& path, const Recipe& recipe,
                  const WriteOptions& options);

// Commands for a POSIX shell that do the same. `read_flags` go to the one that reads `input`.
std::string shell_command(const Recipe& recipe, const std::string& input, const std::string& output,
                          const Arguments& read_flags = {});

Operations configure(const Recipe& recipe, const VolumeLoader& load);
// Throws if a step does not suit what the one before it gives.
Geometry output_geometry(const Operations& steps, const Geometry& input);
// Runs one step or more, with float32 between them.
Volume process(Device& device, const Operations& steps, const Volume& input,
               const ProcessOptions& options, Monitor& monitor);

// Whether this argument is the path of a file.
bool names_file(const Parameter& parameter, const Argument& argument);

}  // namespace voxmill::internal::batch
