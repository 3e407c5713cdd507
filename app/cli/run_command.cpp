#include <map>

#include "cli/commands.hpp"
#include "cli/read_flags.hpp"
#include "cli/write_flags.hpp"
#include "pipeline/recipe.hpp"

namespace voxmill::internal {
namespace {

namespace fs = std::filesystem;

struct RunFlags {
  std::string output_dir;

  void parameters(auto& visit) {
    visit("output-dir", output_dir, "The folder for the results, which keep their inputs' names",
          required());
  }
};

// Pairs each input with its output, and refuses two that would collide.
std::vector<std::pair<fs::path, fs::path>> name_outputs(const Call& call, const fs::path& folder) {
  std::vector<std::pair<fs::path, fs::path>> items;
  std::map<fs::path, fs::path> taken;
  for (const fs::path input : std::span(call.operands).subspan(1)) {
    const fs::path output =
        folder / (input.has_filename() ? input : input.parent_path()).filename();
    if (const auto [other, is_new] = taken.emplace(output, input); !is_new) {
      throw UsageError("'{}' and '{}' would both be written as '{}'. Run them separately",
                       other->second.string(), input.string(), output.string());
    }
    items.emplace_back(input, output);
  }
  if (items.empty()) throw UsageError("name at least one input after the recipe");
  return items;
}

void run_recipe(const Call& call) {
  Terminal& terminal = call.terminal;
  const fs::path folder = call.flags<RunFlags>().output_dir;
  const ReadOptions reading = call.flags<ReadFlags>().options();
  const WriteOptions writing = call.flags<OverwriteFlag>().options();
  const ProcessOptions options{.dtype = call.flags<DTypeFlag>().dtype,
                               .replace_nan = call.flags<ReplaceNanFlag>().replace_nan};
  const auto items = name_outputs(call, folder);
  const VolumeLoader load = file_loader(terminal);
  const Operations steps = configure(read_recipe(call.operands.at(0), load), load);

  std::error_code failure;
  fs::create_directories(folder, failure);
  if (failure) throw Error("cannot create the folder '{}': {}", folder.string(), failure.message());
  for (const auto& [input, output] : items) check_output(output, writing);

  const auto device = open_device(call.device, terminal);
  for (const auto& [input, output] : items) {
    const Volume volume = read_volume(input, reading, terminal);
    check_output(output, writing, output_geometry(steps, volume.geometry()), options.dtype);
    write_volume(output, process(*device, steps, volume, options, terminal), writing, terminal);
  }
}

}  // namespace

Command run_command() {
  return {.name = "run",
          .summary = "Run the steps of a recipe on any number of files",
          .group = "Commands",
          .example = "recipe.toml stacks/*.tif --output-dir results",
          .operands = {{"RECIPE", "A TOML file of steps"},
                       {"INPUT", "The volumes to read", Operand::Count::any}},
          .parameters = flags_of<RunFlags, DTypeFlag, OverwriteFlag, ReplaceNanFlag, ReadFlags>(),
          .run = run_recipe};
}

}  // namespace voxmill::internal
