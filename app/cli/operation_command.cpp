#include <future>

#include "cli/commands.hpp"
#include "cli/read_flags.hpp"
#include "cli/write_flags.hpp"
#include "pipeline/process.hpp"

namespace voxmill::internal {
namespace {

struct FitFlag {
  std::optional<std::string> path;

  void parameters(auto& visit) {
    visit("fit-csv", path, "A file in which to write the misfit of every iteration");
  }
};

// The misfit of every step, for --fit-csv.
class FitTable {
 public:
  FitTable(const Call& call, const WriteOptions& writing)
      : path_(call.flags<FitFlag>().path), writing_(writing) {
    if (!path_) return;
    check_writable(*path_, writing);
    for (const std::string& volume : call.operands) {
      if (std::filesystem::weakly_canonical(std::filesystem::absolute(volume)) ==
          std::filesystem::weakly_canonical(std::filesystem::absolute(*path_)))
        throw UsageError("--fit-csv must name a file of its own, not '{}'", volume);
    }
  }

  void add(const Item& item, const Runner& runner) {
    if (!path_) return;
    const std::optional<double> misfit = runner.misfit();
    if (!misfit) throw UsageError("--fit-csv needs a method that iterates");
    text_ += fmt::format("{},{},{},{:.7g}\n", item.time_point, item.first_channel,
                         runner.steps_done(), *misfit);
  }

  void write() const {
    if (path_) write_text(*path_, text_, writing_);
  }

 private:
  std::optional<std::string> path_;
  WriteOptions writing_;
  std::string text_ = "time_point,channel,iteration,misfit\n";
};

void run_operation(const OperationType& type, const Call& call) {
  const std::string& output = call.operands.at(1);
  const ReadOptions reading = call.flags<ReadFlags>().options();
  const WriteOptions writing = call.flags<OverwriteFlag>().options();
  FitTable fit(call, writing);
  const ProcessOptions options{
      .dtype = call.flags<DTypeFlag>().dtype,
      .replace_nan = call.flags<ReplaceNanFlag>().replace_nan,
      .after_step = [&](const Item& item, Runner& runner) { fit.add(item, runner); }};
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
  fit.write();
}

}  // namespace

Command operation_command(const OperationType& type) {
  return {.name = type.name,
          .summary = type.summary,
          .group = "Operations",
          .example = "in.tif out.tif " + type.example,
          .operands = {{"IN", "The volume to read"},
                       {"OUT", "The file to write; its extension chooses the format"}},
          .parameters = flags_of<DTypeFlag, OverwriteFlag, ReplaceNanFlag, ReadFlags>(
              type.measures_misfit ? flags_of<FitFlag>(type.parameters) : type.parameters),
          .run = [&type](const Call& call) { run_operation(type, call); }};
}

}  // namespace voxmill::internal
