#include "batch/flags/read_flags.hpp"
#include "cli/commands.hpp"
#include "live/render_job.hpp"
#include "live/session/work_figure.hpp"

namespace voxmill::internal::cli {
namespace {

void run_render(const Call& call) {
  Terminal& terminal = call.terminal;
  const bool has_input = call.operands.size() > 1;
  if (call.operands.empty() || (!has_input && !call.arguments.contains("recipe")))
    throw UsageError("give IN and OUT");
  if (has_input && is_work_file(call.operands[0])) {
    const Arguments given =
        arguments_for(flags_of<ReadFlags>(RenderJob::parameters()), call.arguments);
    render_work(call.operands[0], call.operands[1], given, *open_device(call.device, terminal),
                terminal);
    return;
  }
  RenderJob job(call.arguments, call.operands.back(), terminal);
  if (job.reads_input() != has_input)
    throw UsageError("{}", has_input ? "the recipe makes its own volume, so give only OUT"
                                     : "the recipe reads a volume, so give IN and OUT");
  VolumeArgument volume;
  if (has_input) {
    const auto reader = open_volume(call.operands[0], call.flags<ReadFlags>().options(), terminal);
    job.note_input(reader->header());
    volume = std::make_shared<const Volume>(read_whole(*reader, terminal));
  }
  job.run(*open_device(call.device, terminal), std::move(volume));
}

}  // namespace

Command render_command() {
  return {
      .name = "render",
      .summary = "Make a picture, a figure or a movie, with no display",
      .group = "Commands",
      .example = "stack.tif stack.png --view ortho --projection max --colormap magma --scale-bar",
      .operands = {{"IN", "The volume, or the viewer's saved work, unless a recipe makes its own",
                    Operand::Count::optional},
                   {"OUT", "The file to write: .png, or for a movie .mp4, .gif or numbered .png"}},
      .parameters = flags_of<ReadFlags>(RenderJob::parameters()),
      .run = run_render};
}

}  // namespace voxmill::internal::cli
