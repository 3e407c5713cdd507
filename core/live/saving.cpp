#include "live/saving.hpp"

#include "backend/devices.hpp"
#include "batch/outputs.hpp"

namespace voxmill::internal::live {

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
  Outputs outputs(*program, destinations_of(steps, request.path), request.dtype, context.monitor);
  outputs.check_names(request.options);
  outputs.compute(executor, request.options, room, drain);
  drain.wait();
  outputs.check_written();
  outputs.publish(request.options);
}

}  // namespace voxmill::internal::live
