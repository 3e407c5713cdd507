#include "batch/file_job.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "io/byte_source.hpp"
#include "io/output_file.hpp"

namespace voxmill::internal::batch {

namespace fs = std::filesystem;

FileJob::FileJob(const Batch& of_batch, Index file, Monitor& monitor)
    : batch(of_batch),
      number(file),
      paths(of_batch.files.at(file)),
      graph(batch.program, *batch.named),
      outputs(*batch.program, paths.destinations, batch.settings.dtype, batch.settings.writing,
              *this),
      monitor_(monitor) {
  outputs.keeps_checksum = record.has_value();
  if (const auto series = paths.series; record && series)
    record->flags["series"] = fmt::to_string(*series);
}

void FileJob::progress(std::string_view stage, double fraction) {
  if (is_quiet) return;
  const auto files = static_cast<double>(batch.files.size());
  if (files == 1) {
    monitor_.progress(stage, fraction);
  } else if (stage == "computing") {
    monitor_.progress(stage, (static_cast<double>(number) + fraction) / files);
  }
}

std::string FileJob::named(std::string_view message) const {
  const bool plain = batch.files.size() == 1 ||
                     message.find(paths.input.filename().native()) != std::string_view::npos;
  return plain ? std::string(message) : fmt::format("{}: {}", paths.input.native(), message);
}

fs::path FileJob::folder() const {
  return fs::absolute(record_beside(paths.output())).parent_path();
}

fs::path FileJob::parts_folder() const {
  return folder() /
         fmt::format(".{}.parts", with_room(without_slash(paths.output()).filename(), 7));
}

void FileJob::open() {
  if (!paths.input.empty()) {
    double seconds = 0;
    {
      const Timed timed(seconds);
      ReadOptions options = batch.settings.reading;
      if (paths.series) options.series = paths.series;
      const bool takes_all = (*batch.program)[0].type->takes_all_series && !options.series;
      const Index count = takes_all ? count_series(paths.input, options) : 1;
      const auto opened = [&](Index series) {
        if (count > 1) options.series = series;
        return std::make_shared<Source>(open_volume(paths.input, options, *this));
      };
      source = opened(0);
      for (Index series = 1; series < count; ++series)
        source->other_series.push_back(opened(series));
    }
    source->seconds = seconds;
    graph.set_input(source);
    const auto spared = std::make_shared<Spared>(batch.settings.writing.spared);
    spared->add_input(*source->header(), paths.output());
    outputs.writing.spared = spared;
  }
  // The executor has the same to say.
  Monitor silent;
  result = graph.bind_without_computing(batch.program->last(), silent);
  if (result != nullptr && !result->gives_volume) result = nullptr;
  if (result == nullptr) return;
  outputs.geometry = result->geometry();
  if (record) record->flags["dtype"] = std::string(name_of(dtype()));
}

Fingerprint FileJob::input_fingerprint(std::uint64_t checksum) const {
  if (!source) return {};
  Fingerprint input(paths.input, folder(), source->geometry());
  input.checksum = checksum_text(checksum);
  return input;
}

std::uint64_t FileJob::input_checksum() {
  if (!source) return 0;
  if (source->noted == source->geometry().shape.count()) return source->checksum.value_or(0);
  return source->read_checksum(batch.settings.buffer_allowance(), *this);
}

bool FileJob::is_intact(const Record& old) {
  try {
    if ((*batch.program)[batch.program->last()].type->gives != ValueKind::volume) {
      InputFile file(paths.output());
      return checksum_text(checksum_of(file.text(0, file.size()))) == old.output.checksum;
    }
    Monitor silent;
    ReadOptions options;
    if (result != nullptr && to_lower(paths.output().extension().native()) == ".raw") {
      const Index5 sides = sides_of(result->geometry().shape);
      options = {.axes = "tczyx",
                 .shape = {sides.begin(), sides.end()},
                 .raw_dtype = parse_dtype(old.flag("dtype"))};
    }
    Source written(open_volume(paths.output(), options, silent));
    return checksum_text(written.read_checksum(batch.settings.buffer_allowance(), *this)) ==
           old.output.checksum;
  } catch (const Error&) {
    throw_if_cancelled();
    return false;
  }
}

bool FileJob::is_finished(const std::function<std::uint64_t()>& input_checksum) {
  if (!record || !batch.resumes) return false;
  WriteOptions& writing = outputs.writing;
  std::optional<Record> old;
  try {
    old = Record::read(record_beside(paths.output()));
  } catch (const Error&) {
    if (!writing.overwrite) throw;
  }
  if (!old) return false;
  const auto exists = [](const Destination& one) { return is_taken(one.path); };
  if (!exists(paths.destinations.back())) {
    // What went with the missing result, such as the voxels of a detached header, is made again.
    writing.overwrite = true;
    return false;
  }
  // A type that was left to the program may have been chosen otherwise.
  Record wanted = *record;
  if (!batch.settings.dtype && (result == nullptr || old->flag("dtype") == name_of(DType::float32)))
    wanted.flags["dtype"] = old->flag("dtype");
  std::string_view why = "was made with another recipe or other flags";
  if (old->same_method(wanted)) {
    why = "was made from another input";
    if (input_fingerprint(input_checksum()).same_volume(old->input)) {
      why = "has changed since it was made";
      if (is_intact(*old)) {
        if (std::ranges::all_of(paths.destinations, exists)) return true;
        writing.overwrite = true;
      }
    }
  }
  if (writing.overwrite) return false;
  throw Error("'{}' already exists, and {}. Add --overwrite to replace it", paths.output().native(),
              why);
}

// The lock comes first, since it settles what a killed run left. But a finished result needs none,
// and its folder may be read-only.
bool FileJob::claim_unless_finished(const std::function<std::uint64_t()>& input_checksum) {
  try {
    outputs.claim();
    if (record) claim_output(record_beside(paths.output()), outputs.writing);
  } catch (const Error&) {
    const std::exception_ptr failure = std::current_exception();
    if (is_finished(input_checksum)) return true;
    outputs.check_names();
    std::rethrow_exception(failure);
  }
  if (is_finished(input_checksum)) return true;
  outputs.check_names();
  return false;
}

void FileJob::conclude(std::uint64_t of_input, std::uint64_t of_output) {
  if (record) {
    record->input = input_fingerprint(of_input);
    record->output = {paths.output(), folder(), outputs.geometry};
    record->output.checksum = checksum_text(of_output);
    const ValueKind kind = (*batch.program)[batch.program->last()].type->gives;
    if (kind != ValueKind::volume) record->output.geometry = name_of(kind);
    if (outputs.sink()) record->flags["dtype"] = std::string(name_of(outputs.sink()->dtype));
    write_text(record_beside(paths.output()), record->json() + "\n",
               {.overwrite = true, .commit = outputs.writing.commit});
    if (batch.recorded_tiles && batch.recorded_tiles != record->independent_tiles()) {
      warning(
          "the independent tiles are not those of the recorded run, so neither is the result. That "
          "takes the same kind of device, and as much free memory");
    }
  }
  if (batch.attach) batch.attach(outputs.writing);
  throw_if_cancelled();
  const Timed timed(outcome.write_seconds);
  outputs.writing.commit->publish();
  if (batch.resumes) discard_parts(parts_folder());
}

void FileJob::note_plan(const Executor& executor) {
  outcome.device = executor.device().info().id();
  if (record) record->device = executor.device().info().name;
  outcome.peak_memory = executor.device().ledger().peak();
  outcome.tiles = 1;
  if (executor.job() == nullptr) return;
  for (const Pass& pass : executor.job()->plan())
    outcome.tiles = std::max(outcome.tiles, pass.tiles.count());
}

void FileJob::report() {
  if (source) outcome.read_seconds = source->seconds;
  if (outputs.sink()) outcome.write_seconds += outputs.sink()->seconds;
  outcome.results = std::move(outputs.results);
  outputs.discard();
  batch.on_outcome(number, outcome);
}

}  // namespace voxmill::internal::batch
