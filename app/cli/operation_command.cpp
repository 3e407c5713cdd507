#include "cli/commands.hpp"
#include "cli/job_flags.hpp"
#include "io/output_file.hpp"

namespace voxmill::internal::cli {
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
  // Starting a GPU takes as long as all the reading and preparing.
  auto opening = open_meanwhile(call.device, call.terminal);
  Batch batch{.files = {{call.operands.at(0), call.operands.at(1)}}, .settings = settings_of(call)};
  FitTable fit(call, batch.settings.writing);
  batch.settings.processing.after_step = [&](const Item& item, Runner& runner) {
    fit.add(item, runner);
  };
  if (call.flags<FitFlag>().path && batch.settings.tiling == Tiling::independent)
    throw UsageError("--fit-csv follows the whole volume, so it needs --tiling exact");
  batch.steps.push_back({type.name, type.configure(arguments_for(type.parameters, call.arguments),
                                                   file_loader(call.terminal))});
  check_output(batch.files[0].output, batch.settings.writing);

  std::exception_ptr failure;
  batch.on_outcome = [&](Index, const Outcome& outcome) { failure = outcome.failure; };
  run_batch(batch, std::move(opening), *solo(), call.terminal);
  if (failure) std::rethrow_exception(failure);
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
          .parameters = job_flags(type.measures_misfit ? flags_of<FitFlag>(type.parameters)
                                                       : type.parameters),
          .run = [&type](const Call& call) { run_operation(type, call); }};
}

}  // namespace voxmill::internal::cli
