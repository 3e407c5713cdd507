#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/fit_page.hpp"
#include "cli/job_flags.hpp"
#include "io/output_file.hpp"
#include "io/value_files.hpp"

namespace voxmill::internal::cli {
namespace {

namespace fs = std::filesystem;

struct FitFlags {
  std::optional<std::string> table;
  std::optional<std::string> page;

  void parameters(auto& visit) {
    visit("fit-csv", table, "A file in which to write the misfit of every iteration");
    visit("fit-html", page,
          "A web page to write, with before and after, the PSF, the fit and every warning");
  }
};

struct RecordFlag {
  bool record = false;

  void parameters(auto& visit) {
    visit("record", record, "Write how the result was made beside it, so that 'run' can replay it");
  }
};

struct JsonFlag {
  bool json = false;

  void parameters(auto& visit) { visit("json", json, "Print JSON"); }
};

void require_own_file(const Call& call, std::string_view flag, const fs::path& path) {
  for (const std::string& volume : call.operands) {
    if (fs::weakly_canonical(fs::absolute(volume)) == fs::weakly_canonical(fs::absolute(path)))
      throw UsageError("--{} must name a file of its own, not '{}'", flag, volume);
  }
}

// What is told of the fit, in the files that were asked for.
class FitFiles {
 public:
  explicit FitFiles(const Call& call) : paths_(call.flags<FitFlags>()) {
    if (paths_.table) require_own_file(call, "fit-csv", *paths_.table);
    if (paths_.page) require_own_file(call, "fit-html", *paths_.page);
    if (paths_.table && paths_.table == paths_.page)
      throw UsageError("--fit-csv and --fit-html must each name a file of its own");
  }

  void follow(Batch& batch) {
    if (!paths_.table && !paths_.page) return;
    const std::string_view flag = paths_.table ? "fit-csv" : "fit-html";
    if (batch.settings.tiling == Tiling::independent)
      throw UsageError("--{} follows the whole volume, so it needs --tiling exact", flag);
    batch.settings.after_step = [this, flag](const Iterate& step) {
      const std::optional<double> misfit = step.runner.misfit();
      if (!misfit) throw UsageError("--{} needs a method that iterates", flag);
      table_.add({{"time_point", step.item.time_point},
                  {"channel", step.item.first_channel},
                  {"iteration", step.runner.steps_done()},
                  {"misfit", to_digits(*misfit, 7)}});
      if (paths_.page) page_.watch(step);
    };
    batch.attach = [this,
                    title = batch.files[0].input.filename().string()](const WriteOptions& options) {
      if (paths_.table) write_text(*paths_.table, csv_text(table_), options);
      if (paths_.page) write_text(*paths_.page, page_.html(title, messages_.take()), options);
    };
  }

  void check(const WriteOptions& writing) const {
    for (const auto& path : {paths_.table, paths_.page}) {
      if (path) check_writable(*path, writing);
    }
  }

  Messages* listener() { return paths_.page ? &messages_ : nullptr; }

 private:
  FitFlags paths_;
  Table table_;
  FitPage page_;
  Messages messages_;
};

// Shares out the operands: the input, those of the operation's own, and the output.
FileSet take_operands(const OperationType& type, const Call& call, Arguments& arguments,
                      Files& named) {
  std::span<const std::string> words = call.operands;
  const auto next = [&](std::string_view name) {
    if (words.empty()) throw UsageError("{} is required", name);
    return std::exchange(words, words.subspan(1)).front();
  };
  FileSet files;
  if (type.reads_input(arguments)) {
    if (type.can_start_alone() && words.size() < 2)
      throw UsageError("give {} and OUT, or --size to start with no input", type.input_name);
    files.input = next(type.input_name);
  } else if (type.takes_input) {
    if (words.size() > 1) throw UsageError("give {} or --size, not both", type.input_name);
    for (const auto& [name, argument] : arguments_for(parameters_of<ReadFlags>(), call.arguments))
      throw UsageError("--{} describes an input, and with --size there is none", name);
  }
  for (const Parameter* operand : type.operands()) {
    if (!operand->terms.is_required && words.size() < 2) continue;
    Argument& argument = arguments[operand->name] = next(operand->terms.operand_name);
    while (operand->is_list && words.size() > 1) argument.more.emplace_back(next(""));
    for_each_listed(argument, [&](const Argument& one) {
      named.reading[one.text] = call.flags<ReadFlags>().options();
    });
  }
  for (std::size_t output = 1; output < type.outputs(); ++output) {
    const auto found = call.arguments.find(save_key(type, output));
    if (found == call.arguments.end()) continue;
    require_own_file(call, found->first, found->second.text);
    files.destinations.push_back({0, output, found->second.text});
  }
  const bool has_file = type.gives == ValueKind::volume || !words.empty();
  files.destinations.push_back({0, 0, has_file ? next("OUT") : ""});
  if (has_file && files.output().empty()) throw UsageError("OUT must not be empty");
  return files;
}

void keep_record(Batch& batch, const RecipeStep& step, const Call& call) {
  const fs::path& output = batch.files[0].output();
  if (output.empty()) throw UsageError("--record needs an OUT, beside which the record goes");
  if (!batch.named->reading.empty()) {
    for (const auto& [name, argument] : arguments_for(parameters_of<ReadFlags>(), call.arguments)) {
      throw UsageError(
          "a record can give --{} only to the first input. Convert the inputs with it first", name);
    }
  }
  batch.settings.keeps_choices = true;
  batch.record = record_of(call, {step}, *batch.named, record_beside(output).parent_path() / ".");
  // A replay then writes the same format.
  const std::string name = without_slash(output).filename();
  batch.record->flags["format"] = to_lower(name.substr(without_extension(name).size()));
}

void print_results(const OperationType& type, const Call& call, const Results& results,
                   bool saved) {
  const auto* table =
      type.gives == ValueKind::table ? &std::get<Table>(results.values.at(0)) : nullptr;
  if (table != nullptr && call.flags<JsonFlag>().json) {
    call.terminal.print(type.gives_one_row ? row_json(table->row(0)) : table_json(*table));
  } else if (!results.report.empty()) {
    call.terminal.print(fmt::to_string(fmt::join(results.report, "\n")));
  } else if (!saved) {
    call.terminal.print(trim(text_for("", results.values.at(0))));
  }
}

void run_operation(const OperationType& type, const Call& call) {
  // Starting a GPU takes as long as all the reading and preparing.
  auto opening =
      open_meanwhile(type.on_host ? DeviceChoice{DeviceKind::cpu} : call.device, call.terminal);
  Arguments arguments = arguments_for(type.parameters, call.arguments);
  Call common = call;
  for (const auto& [name, argument] : arguments) common.arguments.erase(name);
  Batch batch{.settings = settings_of(common)};
  WriteOptions& writing = batch.settings.writing;
  batch.named = std::make_shared<Files>(batch.settings.room_in({}));
  const FileSet& files =
      batch.files.emplace_back(take_operands(type, common, arguments, *batch.named));

  FitFiles fit(call);
  fit.follow(batch);
  Tee monitor(call.terminal, fit.listener());
  batch.program = Program::of(type, arguments, *batch.named, monitor);
  writing.spared = batch.named->spared();
  fit.check(writing);
  Outputs(*batch.program, files.destinations, {}, writing, call.terminal).check_names();
  if (call.flags<RecordFlag>().record) keep_record(batch, {type.name, arguments}, common);

  Outcome outcome;
  batch.on_outcome = [&](Index, const Outcome& last) { outcome = last; };
  run_batch(batch, std::move(opening), *solo(), monitor);
  call.terminal.throw_if_cancelled();
  if (outcome.failure) std::rethrow_exception(outcome.failure);
  print_results(type, call, outcome.results, !files.output().empty());
}

std::vector<Operand> operands_of(const OperationType& type) {
  std::vector<Operand> operands;
  using enum Operand::Count;
  if (type.takes_input)
    operands.push_back({type.input_name, type.input_help, type.can_start_alone() ? optional : one});
  for (const Parameter* own : type.operands()) {
    const Operand::Count of_list = own->terms.is_required ? several : any;
    operands.push_back({own->terms.operand_name, own->help, own->is_list ? of_list : one});
  }
  if (type.gives == ValueKind::volume) {
    operands.push_back({"OUT", "The file to write; its extension chooses the format"});
  } else {
    operands.push_back(
        {"OUT",
         fmt::format("A file for the {}: {}", name_of(type.gives), extensions_in_words(type.gives)),
         Operand::Count::optional});
  }
  return operands;
}

std::vector<Parameter> flags_for(const OperationType& type) {
  std::vector<Parameter> flags = type.parameters;
  std::erase_if(flags, [](const Parameter& own) { return !own.terms.operand_name.empty(); });
  for (std::size_t output = 1; output < type.outputs(); ++output) {
    flags.push_back({.name = save_key(type, output),
                     .help = "A file in which to write " + type.further_outputs[output - 1].help,
                     .form = "FILE"});
  }
  if (type.plots == Plot::misfit) flags = flags_of<FitFlags>(flags);
  if (type.gives == ValueKind::volume) flags = flags_of<DTypeFlag, StorageFlags>(flags);
  if (type.gives == ValueKind::table) flags = flags_of<JsonFlag>(flags);
  flags = flags_of<OverwriteFlag, RecordFlag>(flags);
  if (type.takes_input) flags = flags_of<ReplaceNanFlag>(flags);
  if (!type.on_host) flags = flags_of<MemoryFlags>(flags);
  return type.takes_input ? flags_of<ReadFlags>(flags) : flags;
}

}  // namespace

Command operation_command(const OperationType& type) {
  return {.name = type.name,
          .summary = type.summary,
          .group = family_names.at(static_cast<std::size_t>(type.family)),
          .example = type.example_call(),
          .operands = operands_of(type),
          .parameters = flags_for(type),
          .run = [&type](const Call& call) { run_operation(type, call); }};
}

}  // namespace voxmill::internal::cli
