#include "live/saving.hpp"

#include "backend/devices.hpp"
#include "batch/outputs.hpp"

namespace voxmill::internal::live {
namespace {

// The viewer's own Files also remember those of steps that are gone.
std::shared_ptr<Spared> files_read_by(const Recipe& recipe) {
  Files files(StoreRoom{});
  Monitor silent;
  Program program = program_of(recipe);
  for (StepId step = 0; step < program.size(); ++step) {
    try {
      program.check(step, files, silent);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a file that has gone needs no sparing
    }
  }
  return files.spared();
}

}  // namespace

void save_result(const Lockstep::Context& context, const Recipe& recipe,
                 std::shared_ptr<Source> input, const SaveRequest& request,
                 const std::function<void(Executor&)>& lend) {
  const Recipe steps = recipe.empty() ? Recipe{{"select", {}}} : recipe;
  const auto program = checked_program(steps, context.files, context.monitor);
  // On a GPU, what is shown may have come from a stand-in FFT, which rounds differently.
  const DeviceInfo& info = context.device.info();
  const auto exact =
      open_device({info.kind, info.ordinal}, context.monitor, {.allocator = Allocator::pool});
  const StoreRoom room{context.settings.buffer_allowance(),
                       std::filesystem::absolute(request.path).parent_path()};
  Executor executor(*exact, program, context.files, context.settings);
  executor.set_input(std::move(input), room.folder);
  if (lend) lend(executor);

  Drain drain(room.most_in_memory);
  Outputs outputs(*program, destinations_of(steps, request.path), request.dtype, request.options,
                  context.monitor);
  const auto spared = files_read_by(steps);
  spared->add_input(request.input, request.path);
  for (const FileHeader& other : request.others) spared->add_input(other, {});
  outputs.writing.spared = spared;
  outputs.claim();
  outputs.check_names();
  outputs.compute(executor, room, drain);
  drain.wait();
  outputs.check_written();
  outputs.finish();
  outputs.writing.commit->publish();
}

}  // namespace voxmill::internal::live
