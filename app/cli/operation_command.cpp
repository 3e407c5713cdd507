#include <future>

#include "cli/commands.hpp"
#include "cli/read_flags.hpp"
#include "cli/write_flags.hpp"
#include "pipeline/process.hpp"

namespace voxmill::internal {
namespace {

void run_operation(const OperationType& type, const Call& call) {
  const std::string& output = call.operands.at(1);
  const ReadOptions reading = call.flags<ReadFlags>().options();
  const WriteOptions writing = call.flags<OverwriteFlag>().options();
  const ProcessOptions options{.dtype = call.flags<DTypeFlag>().dtype,
                               .replace_nan = call.flags<ReplaceNanFlag>().replace_nan};
  const auto operation =
      type.configure(arguments_for(type.parameters, call.arguments), file_loader(call.terminal));
  check_output(output, writing);

  // Starting a GPU takes as long as reading a large file.
  auto opening =
      std::async(std::launch::async, [&] { return open_device(call.device, call.terminal); });
  const Volume input = read_volume(call.operands.at(0), reading, call.terminal);
  check_output(output, writing, operation->footprint(input.geometry()).output, options.dtype);
  const auto device = opening.get();
  device->attach_thread();

  write_volume(output, process(*device, *operation, input, options, call.terminal), writing,
               call.terminal);
}

}  // namespace

Command operation_command(const OperationType& type) {
  return {
      .name = type.name,
      .summary = type.summary,
      .group = "Operations",
      .example = "in.tif out.tif " + type.example,
      .operands = {{"IN", "The volume to read"},
                   {"OUT", "The file to write; its extension chooses the format"}},
      .parameters = flags_of<DTypeFlag, OverwriteFlag, ReplaceNanFlag, ReadFlags>(type.parameters),
      .run = [&type](const Call& call) { run_operation(type, call); }};
}

}  // namespace voxmill::internal
