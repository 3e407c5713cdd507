#include <algorithm>
#include <map>
#include <set>

#include "batch/recipe_file.hpp"
#include "cli/commands.hpp"
#include "cli/gather.hpp"
#include "cli/job_flags.hpp"
#include "cli/roll_call.hpp"
#include "cli/run_report.hpp"
#include "io/format.hpp"
#include "io/formats/list.hpp"
#include "io/value_files.hpp"
#include "ops/operations.hpp"

namespace voxmill::internal::cli {
namespace {

namespace fs = std::filesystem;

struct RunFlags {
  std::string output_dir;
  bool dry_run = false;
  std::optional<std::string> report;
  std::optional<std::string> gather;
  bool alone = false;

  void parameters(auto& visit) {
    visit("output-dir", output_dir, "The folder for the results, which keep their inputs' names",
          required());
    visit("dry-run", dry_run, "Only print each file's shapes, tiles and peak memory");
    visit("report", report, "A JSON file in which to write each file's outcome and timings");
    visit("gather", gather, "A CSV file in which to join the tables of all the inputs");
    visit("alone", alone,
          "Under mpirun or srun, do this whole job without joining the other ranks");
  }
};

// With its dot.
std::string checked_extension(const std::string& format) {
  std::string extension = to_lower(format.starts_with('.') ? format : "." + format);
  std::vector<std::string> known;
  for (const OutputFormat* output : output_formats()) {
    for (const std::string_view word : words_of(output->extensions)) {
      if (word == extension) return extension;
      known.emplace_back(word.substr(1));
    }
  }
  throw UsageError("--format must be an extension such as tif, ome.zarr or nii.gz, not '{}'.{}",
                   format, suggestion(format, known));
}

fs::path real_path(const fs::path& path) {
  std::error_code failure;
  const fs::path real = fs::weakly_canonical(fs::absolute(path), failure);
  return failure ? path : without_slash(real);
}

// That of the results, where it is not each input's own.
std::optional<std::string> extension_for(const Call& call, const Recipe& recipe) {
  const std::optional<std::string> format = call.flags<FormatFlag>().format;
  const ValueKind kind = operation_named(recipe.back().operation).gives;
  if (kind == ValueKind::volume)
    return format ? std::optional(checked_extension(*format)) : std::nullopt;
  const std::string name = to_lower(format.value_or(usual_extension(kind)));
  std::string extension = name.starts_with('.') ? name : "." + name;
  check_value_name(extension, kind);
  return extension;
}

// With no input, a result is named after its recipe, or after the result that it replays.
std::string own_name(const fs::path& recipe, const std::optional<std::string>& extension) {
  std::string name = without_slash(recipe).filename();
  if (name.ends_with(record_suffix)) name.resize(name.size() - record_suffix.size());
  const std::string stem = without_extension(name);
  if (stem == name) return fs::path(name).stem().native() + extension.value_or(".tif");
  return extension ? stem + *extension : name;
}

// A result keeps its input's extension, unless only microscopes and their programs write that.
std::string result_name(const fs::path& input, std::optional<std::string> extension,
                        std::optional<Index> series) {
  const std::string name = without_slash(fs::absolute(input).lexically_normal()).filename();
  const std::string stem = without_extension(name);
  if (!extension &&
      !matching_extension(name, ".czi .nd2 .lif .dv .r3d .lsm .stk .ims .xml .png").empty())
    extension = ".ome.tif";
  if (!extension && !matching_extension(name, ".zip .ozx .n5").empty()) extension = ".ome.zarr";
  return stem + (series ? fmt::format("_s{}", *series) : "") +
         extension.value_or(name.substr(stem.size()));
}

std::map<fs::path, fs::path> inputs_by_output(const std::vector<FileSet>& files) {
  std::map<fs::path, fs::path> taken;
  for (const FileSet& file : files) {
    for (const Destination& one : file.destinations) {
      if (const auto [other, is_new] = taken.emplace(real_path(one.path), file.input); !is_new) {
        throw UsageError("'{}' and '{}' would both be written as '{}'. Run them separately",
                         other->second.string(), file.input.string(), one.path.string());
      }
    }
  }
  return taken;
}

// Pairs each input with its outputs, and refuses any that would collide.
std::vector<FileSet> name_outputs(const Call& call, const RunFlags& flags, const Recipe& recipe,
                                  bool takes_all_series) {
  const std::optional<std::string> extension = extension_for(call, recipe);
  std::vector<FileSet> files;
  std::set<fs::path> inputs;
  for (const fs::path input : std::span(call.operands).subspan(1)) {
    // So that the pattern `results/*` serves as the input of another run.
    if (input.native().ends_with(record_suffix)) continue;
    const Index count =
        takes_all_series ? count_series(input, call.flags<ReadFlags>().options()) : 1;
    for (Index number = 0; number < count; ++number) {
      const auto series = count > 1 ? std::optional(number) : std::nullopt;
      files.emplace_back(input,
                         destinations_of(recipe, fs::path(flags.output_dir) /
                                                     result_name(input, extension, series)),
                         series);
    }
    inputs.insert(real_path(input));
  }
  std::map<fs::path, fs::path> taken = inputs_by_output(files);
  if (files.empty()) {
    if (program_of(recipe).reads_input())
      throw UsageError("name at least one input after the recipe");
    files.emplace_back("", destinations_of(recipe, fs::path(flags.output_dir) /
                                                       own_name(call.operands[0], extension)));
  }
  for (const FileSet& file : files)
    taken.emplace(real_path(record_beside(file.output())), file.input);
  for (const fs::path& input : inputs) {
    if (taken.contains(input))
      throw UsageError("a result would replace '{}'. Choose another --output-dir", input.native());
  }
  inputs.insert(real_path(call.operands[0]));
  if (flags.report &&
      (inputs.contains(real_path(*flags.report)) || taken.contains(real_path(*flags.report))))
    throw UsageError("--report must name a file of its own, not '{}'", *flags.report);
  for (const fs::path& path :
       flags.gather ? GatheredTables(*flags.gather, program_of(recipe), files[0]).paths()
                    : std::vector<fs::path>()) {
    if (inputs.contains(real_path(path)) || taken.contains(real_path(path)))
      throw UsageError("--gather must name a file of its own, and '{}' is not", path.native());
  }
  return files;
}

// A record stands for its recipe and flags and, unless others are named, for its input.
Recipe replay(const Record& record, const fs::path& path, Call& call, Files& named) {
  const fs::path folder = path.parent_path();
  const Recipe recipe = parse_recipe(record.recipe, path, named, call.terminal);
  if (!std::ranges::equal(fingerprints_of(named, folder, call.terminal), record.files,
                          &Fingerprint::same_volume))
    call.terminal.warning("a file that the recipe names has changed since the recorded run");
  if (const auto memory = record.memory_for_tiles()) call.arguments.emplace("memory", *memory);
  call.arguments.merge(arguments_for(
      flags_of<DTypeFlag, ReplaceNanFlag, MemoryFlags, FormatFlag, StorageFlags>(), record.flags));
  if (call.operands.size() > 1 || record.input.path.empty()) return recipe;
  call.arguments.merge(arguments_for(flags_of<ReadFlags>(), record.flags));
  const fs::path input = is_url(record.input.path)
                             ? fs::path(record.input.path)
                             : fs::proximate(fs::absolute(folder / record.input.path));
  call.operands.push_back(input);
  Source source(open_volume(input, call.flags<ReadFlags>().options(), call.terminal));
  Fingerprint now(input, folder, source.geometry());
  now.checksum = checksum_text(source.read_checksum(mebibytes(32), call.terminal));
  if (!now.same_volume(record.input))
    call.terminal.warning(fmt::format("'{}' has changed since the recorded run", input.native()));
  return recipe;
}

// `tiles` gets the independent tiles of a run that is replayed as it was.
Recipe recipe_of(Call& call, Files& named, std::optional<std::vector<std::string>>& tiles) {
  const std::string& first = call.operands.at(0);
  const fs::path path = first.ends_with(record_suffix) ? fs::path(first) : record_beside(first);
  const auto record = Record::read(path);
  if (!record) return read_recipe(first, named, call.terminal);
  if (call.operands.size() == 1 && !record->device.empty()) tiles = record->independent_tiles();
  return replay(*record, path, call, named);
}

// All that the run reads. Headers are opened ahead only if a file that no run made is in the way.
std::shared_ptr<Spared> files_read(const std::vector<FileSet>& files, const Files& named,
                                   const JobSettings& settings) {
  const auto spared = named.spared();
  const bool looks_within =
      files.size() > 1 && std::ranges::any_of(files, [](const FileSet& set) {
        std::error_code unreadable;
        return !fs::exists(record_beside(set.output()), unreadable) &&
               std::ranges::any_of(set.destinations, [&](const Destination& one) {
                 return fs::exists(one.path, unreadable);
               });
      });
  Monitor silent;
  for (const FileSet& set : files) {
    spared->add(set.input);
    try {
      ReadOptions options = settings.reading;
      if (set.series) options.series = set.series;
      if (looks_within) spared->add_input(open_volume(set.input, options, silent)->header(), {});
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is reported in its turn
    }
  }
  return spared;
}

// One for each worker of this process.
std::vector<DeviceChoice> devices_of(const Call& call, const Team* ranks) {
  const auto given = call.arguments.find("device");
  const std::string text = given == call.arguments.end() ? "auto" : given->second.text;
  std::vector<DeviceChoice> devices;
  if (text == "cuda:all" || (ranks && (text == "auto" || text == "cuda"))) {
    for (const DeviceInfo& info : list_devices().devices) {
      if (info.kind == DeviceKind::cuda) devices.push_back({info.kind, info.ordinal});
    }
    // Opening it then says why there is no GPU.
    if (devices.empty()) devices.push_back(DeviceChoice::parse(text == "auto" ? text : "cuda"));
  } else {
    for (const std::string_view name : split(text, ','))
      devices.push_back(DeviceChoice::parse(name));
  }
  if (devices.empty() || devices.size() > 64) throw UsageError("--device takes 1 to 64 devices");
  return devices;
}

void print_dry_run(const Batch& batch, DeviceChoice choice, Terminal& terminal) {
  const auto device = open_device(choice, terminal);
  Executor executor(*device, batch.program, *batch.named, batch.settings);
  Index failures = 0;
  for (Index file = 0; file < std::ssize(batch.files); ++file) {
    try {
      terminal.print(dry_run(batch, file, executor, terminal));
    } catch (const std::exception&) {
      terminal.throw_if_cancelled();
      terminal.error(failure_text(std::current_exception(), batch.files[file].input));
      ++failures;
    }
  }
  if (failures > 0) throw Error("{} of {} files would fail", failures, batch.files.size());
}

// Removes --series all from the call, and says whether it was there.
bool take_all_series(Call& call) {
  return std::erase_if(call.arguments, [](const auto& flag) {
           return flag.first == "series" && to_lower(flag.second.text) == "all";
         }) > 0;
}

// A run as the command line describes it, checked.
class Run {
 public:
  explicit Run(Call call)
      : call_(std::move(call)),
        takes_all_series_(take_all_series(call_)),
        flags_(call_.flags<RunFlags>()),
        named_(std::make_shared<Files>(settings_of(call_).room_in({}))),
        recipe_(recipe_of(call_, *named_, recorded_tiles_)),
        files_(name_outputs(call_, flags_, recipe_, takes_all_series_)),
        settings_(settings_of(call_)),
        record_(record_of(call_, recipe_, *named_, flags_.output_dir)) {
    settings_.keeps_choices = true;
    settings_.writing.spared = files_read(files_, *named_, settings_);
  }

  // Both give the count of the files that failed.
  Index share_with(Team& ranks) {
    std::vector<DeviceChoice> devices;
    ranks.together("the devices", [&] {
      devices = devices_of(call_, &ranks);
      return "";
    });
    agree_on_job(ranks, make_batch(),
                 fmt::format("{} {} {}", flags_.dry_run, settings_.writing.overwrite,
                             flags_.report.value_or("")));
    return take_part(ranks, devices, true);
  }

  Index start_alone() {
    Index failures = 0;
    const std::vector<DeviceChoice> devices = devices_of(call_, nullptr);
    run_as_team(std::ssize(devices), [&](Team& team) {
      if (const Index count = take_part(team, devices, false); team.leads()) failures = count;
    });
    return failures;
  }

  std::size_t size() const { return files_.size(); }

 private:
  // Operations are not shared between threads.
  Batch make_batch() {
    return {.files = files_,
            .settings = settings_,
            .program = checked_program(recipe_, *named_, call_.terminal),
            .named = named_,
            .record = record_,
            .resumes = true,
            .recorded_tiles = recorded_tiles_};
  }

  void prepare_folder() const {
    std::error_code failure;
    fs::create_directories(flags_.output_dir, failure);
    if (failure)
      throw Error("cannot create the folder '{}': {}", flags_.output_dir, failure.message());
    if (flags_.report) RunReport::check(*flags_.report, settings_.writing);
  }

  Index take_part(Team& team, const std::vector<DeviceChoice>& devices, bool are_ranks) {
    const auto device_of = [&](Index rank) { return devices[rank % std::ssize(devices)]; };
    const DeviceChoice device = device_of(team.local.rank);
    Batch batch = make_batch();
    batch.settings.host_sharers = team.local.size;
    for (Index rank = 0; rank < team.local.size; ++rank) {
      if (rank != team.local.rank && device_of(rank).kind == device.kind &&
          device_of(rank).ordinal == device.ordinal)
        ++batch.settings.gpu_sharers;
    }
    if (flags_.dry_run) {
      if (team.leads()) print_dry_run(batch, device, call_.terminal);
      return 0;
    }
    RunReport report(files_, call_.terminal);
    batch.on_outcome = [&](Index file, const Outcome& outcome) { report.add(file, outcome); };
    double seconds = 0;
    {
      const Timed timed(seconds);
      DeviceOpening opening = open_meanwhile(device, call_.terminal);
      team.together("the folder", [&] {
        if (team.leads()) prepare_folder();
        return "";
      });
      if (are_ranks) check_shared_folder(team, flags_.output_dir);
      run_batch(batch, std::move(opening), team, call_.terminal);
      team.exchange("");
    }
    const Index failures = report.conclude(team, flags_.report, seconds);
    if (flags_.gather && !report.finished().empty()) {
      GatheredTables(*flags_.gather, *batch.program, files_[0])
          .write(report.finished(), settings_.writing);
      if (failures > 0)
        call_.terminal.warning(fmt::format("'{}' lacks the files that failed", *flags_.gather));
    }
    return failures;
  }

  Call call_;
  bool takes_all_series_;
  RunFlags flags_;
  std::shared_ptr<Files> named_;
  std::optional<std::vector<std::string>> recorded_tiles_;
  Recipe recipe_;
  std::vector<FileSet> files_;
  JobSettings settings_;
  Record record_;
};

void run(const Call& call) {
  // Ranks join before anything can fail, so that they fail together.
  std::unique_ptr<Team> ranks = call.arguments.contains("alone") ? nullptr : join_ranks();
  std::unique_ptr<Run> job;
  const auto prepare = [&] {
    job = std::make_unique<Run>(call);
    return "";
  };
  (ranks ? *ranks : *solo()).together("the job", prepare);
  const Index failures = ranks ? job->share_with(*ranks) : job->start_alone();
  ranks.reset();
  if (failures > 0) throw Error("{} of {} files failed", failures, job->size());
}

}  // namespace

Command run_command() {
  return {.name = "run",
          .summary = "Run the steps of a recipe on any number of files",
          .group = "Commands",
          .example = "recipe.toml stacks/*.tif --output-dir results",
          .operands = {{"RECIPE", "A TOML file of steps, or an earlier result to replay"},
                       {"INPUT", "The volumes to read", Operand::Count::any}},
          .parameters = flags_of<RunFlags, FormatFlag, DTypeFlag, StorageFlags, OverwriteFlag,
                                 ReplaceNanFlag, MemoryFlags, ReadFlags>(),
          .run = run,
          .takes_several_devices = true};
}

}  // namespace voxmill::internal::cli
