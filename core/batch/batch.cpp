#include "batch/batch.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "io/formats/zarr/parts.hpp"
#include "batch/file_job.hpp"

namespace voxmill::internal::batch {

namespace fs = std::filesystem;

void FileJob::progress(std::string_view stage, double fraction) {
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
  return fs::absolute(Record::beside(paths.output)).parent_path();
}

void FileJob::open() {
  const Timed timed(source.seconds);
  source.reader = open_volume(paths.input, batch.settings.reading, *this);
  output = output_geometry(batch.steps, input_geometry());
  channels = channels_together(batch.steps, input_geometry());
  sink.shape = output.shape;
  sink.dtype = batch.settings.processing.dtype;
  if (batch.record) sink.checksum = 0;
}

std::uint64_t FileJob::read_checksum() {
  const Timed timed(source.seconds);
  return checksum_of(*source.reader, batch.settings.buffer_allowance(), *this);
}

bool FileJob::is_finished(const std::function<std::uint64_t()>& input_checksum) {
  if (!batch.record) return false;
  std::optional<Record> old;
  try {
    old = Record::read(Record::beside(paths.output));
  } catch (const Error&) {
    if (!writing.overwrite) throw;
  }
  if (!old) return false;
  if (!fs::exists(fs::symlink_status(paths.output))) {
    // A run was killed as it published, and may have left the voxels of a detached header.
    writing.overwrite = true;
    return false;
  }
  const auto same_input = [&] {
    Fingerprint input(paths.input, folder(), input_geometry());
    input.checksum = checksum_text(input_checksum());
    return input.same_volume(old->input);
  };
  const auto intact = [&] {
    try {
      Monitor silent;
      ReadOptions options;
      if (to_lower(paths.output.extension().native()) == ".raw") {
        const Index5 sides = sides_of(output.shape);
        options = {.axes = "tczyx", .shape = {sides.begin(), sides.end()}, .raw_dtype = sink.dtype};
      }
      const auto reader = open_volume(paths.output, options, silent);
      return checksum_text(checksum_of(*reader, batch.settings.buffer_allowance(), *this)) ==
             old->output.checksum;
    } catch (const Error&) {
      throw_if_cancelled();
      return false;
    }
  };
  std::string_view why = "was made with another recipe or other flags";
  if (old->same_method(*batch.record)) {
    why = "was made from another input";
    if (same_input()) {
      why = "has changed since it was made";
      if (intact()) return true;
    }
  }
  if (writing.overwrite) return false;
  throw Error("'{}' already exists, and {}. Add --overwrite to replace it", paths.output.native(),
              why);
}

void FileJob::create_output() {
  const Timed timed(sink.seconds);
  sink.writer =
      in_any_order(create_volume(paths.output, output, sink.dtype, writing, *this), output.shape,
                   sink.dtype, {batch.settings.buffer_allowance(), folder()}, *this);
  sink.traversal = sink.writer->traversal();
}

// In this order, whatever stands under a final name has its record.
void FileJob::conclude(std::uint64_t input_checksum, const std::function<void()>& publish) {
  throw_if_cancelled();
  const fs::path path = Record::beside(paths.output);
  if (batch.record) {
    Record record = *batch.record;
    record.input = {paths.input, folder(), input_geometry()};
    record.input.checksum = checksum_text(input_checksum);
    record.output = {paths.output, folder(), output};
    record.output.checksum = checksum_text(sink.checksum.value_or(0));
    record.write(path);
  }
  publish();
  warn_if_clipped(sink.clipped, sink.dtype, *this);
}

void FileJob::note_plan(const Plan& plan, Device& device) {
  outcome.device = device.info().id();
  outcome.peak_memory = device.ledger().peak();
  for (const Pass& pass : plan) outcome.tiles = std::max(outcome.tiles, pass.tiles.count());
}

void FileJob::report() {
  if (!outcome.failure) outcome.failure = sink.failure;
  outcome.read_seconds = source.seconds;
  outcome.write_seconds = sink.seconds;
  sink.writer.reset();
  batch.on_outcome(number, outcome);
}

namespace {

using JobPointer = std::shared_ptr<FileJob>;

// All that needs no device: the header, the output and, if there is room, the voxels.
void load(FileJob& job) {
  job.open();
  job.outcome.skipped = job.is_finished([&] { return job.read_checksum(); });
  if (job.outcome.skipped) return;
  job.create_output();
  if (job.batch.record) job.source.checksum = 0;
  const FileHeader& header = job.source.reader->header();
  const Bytes room = std::min(job.batch.settings.buffer_allowance(), mebibytes(1024));
  if (header.traversal.sequential ||
      header.geometry.shape.count() <= room / size_of(header.dtype()))
    job.source.read_all({room, job.folder()}, job);
}

// Opens the files that fall to one member, each while the one before it is computed.
class Loader {
 public:
  Loader(const Batch& batch, const std::vector<Index>& files, Team& team, Monitor& monitor)
      : thread_([&, this] {
          for (Index next = team.all.rank; next < std::ssize(files) && !monitor.cancelled();) {
            const auto job = std::make_shared<FileJob>(batch, files[next], monitor);
            try {
              load(*job);
            } catch (...) {
              job->outcome.failure = std::current_exception();
            }
            if (!jobs_.push(job) || !jobs_.wait_until_at_most(0)) break;
            next = team.all.size + team.draw(0);
          }
          jobs_.close();
        }) {}
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;
  ~Loader() { jobs_.abandon(); }

  JobPointer next() { return jobs_.pop().value_or(nullptr); }

 private:
  Queue<JobPointer> jobs_;
  std::jthread thread_;
};

void compute(const JobPointer& job, Engine& engine, Drain& drain) {
  const Plan& plan = [&]() -> const Plan& {
    const Timed timed(job->outcome.compute_seconds);
    return engine.prepare(job->input_geometry(), job->sink.chunk(), *job);
  }();
  const Tasks tasks{job->input_geometry().shape, job->channels};
  const std::shared_ptr<Sink> sink(job, &job->sink);
  job->outcome.compute_seconds +=
      engine.run(job->source, tasks, tasks.in_order(), drain, sink, job->folder(), *job);
  job->note_plan(plan, engine.device());
  drain.then(sink, [job] {
    job->conclude(job->source.checksum.value_or(0), [&] { job->sink.writer->finish(); });
  });
}

// Files that do not go round evenly would leave members idle, so all of them work on each of those.
std::vector<bool> choose_shared(const Batch& batch, Team& team) {
  const Index count = std::ssize(batch.files);
  const std::string marks = team.together([&] {
    std::string chosen(count, '.');
    for (Index file = count - count % team.all.size; file < count && team.leads(); ++file) {
      if (is_worth_sharing(batch, file, team.all.size)) chosen[file] = 's';
    }
    return team.leads() ? chosen : "";
  })[0];
  std::vector<bool> shared(count);
  for (Index file = 0; file < count; ++file) shared[file] = marks[file] == 's';
  return shared;
}

}  // namespace

DeviceOpening open_meanwhile(DeviceChoice choice, Monitor& monitor) {
  return std::async(std::launch::async,
                    [choice, &monitor] { return open_device(choice, monitor); });
}

void run_batch(const Batch& batch, DeviceOpening opening, Team& team, Monitor& monitor) {
  const std::vector<bool> shared = choose_shared(batch, team);
  std::vector<Index> own;
  for (Index file = 0; file < std::ssize(shared); ++file) {
    if (!shared[file]) own.push_back(file);
  }
  // The device is closed first, while the last of the output is written.
  Drain drain(batch.settings.buffer_allowance());
  Loader loader(batch, own, team, monitor);
  std::unique_ptr<Device> device;
  team.together([&] {
    device = opening.get();
    device->attach_thread();
    return "";
  });
  Engine engine(*device, batch.steps, batch.settings);
  while (const JobPointer job = loader.next()) {
    try {
      if (!job->outcome.failure && !job->outcome.skipped) compute(job, engine, drain);
    } catch (...) {
      job->outcome.failure = std::current_exception();
    }
    job->source.store.reset();
    drain.then([job] { job->report(); });
  }
  for (Index file = 0; file < std::ssize(shared); ++file) {
    if (shared[file])
      share_file(std::make_shared<FileJob>(batch, file, monitor), engine, drain, team);
  }
}

std::string dry_run(const Batch& batch, Index file, Engine& engine, Monitor& monitor) {
  FileJob job(batch, file, monitor);
  job.open();
  std::string text = fmt::format(
      "{} -> {}\n  input    {}, {}\n  output   {}, {}, {}", job.paths.input.native(),
      job.paths.output.native(), to_string(job.input_geometry().shape),
      name_of(job.source.reader->header().dtype()), to_string(job.output.shape),
      name_of(job.sink.dtype), to_string(size_of(job.sink.dtype) * job.output.shape.count()));
  if (job.is_finished([&] { return job.read_checksum(); })) return text + "\n  finished already";
  if (fs::is_directory(job.folder()))
    check_output(job.paths.output, job.writing, job.output, job.sink.dtype);
  const Extent chunk =
      names_zarr(job.paths.output)
          ? shape_of(open_parts("", job.output.shape, job.sink.dtype)->layout().chunk).extent()
          : Extent(1, 1, 1);
  for (const Pass& pass : engine.prepare(job.input_geometry(), chunk, job, true)) {
    std::vector<std::string_view> names;
    for (std::size_t i = pass.first; i < pass.end; ++i) names.emplace_back(batch.steps[i].name);
    text += fmt::format("\n  tiles    {}: {}", fmt::join(names, ", "), describe_tiles(pass));
  }
  return text + fmt::format("\n  memory   {} at the peak, on {}",
                            to_string(engine.device().ledger().peak()),
                            engine.device().info().id());
}

}  // namespace voxmill::internal::batch
