// A team meets in a hidden folder beside the output. Members write their tasks there as Zarr
// chunks, with a note for each that is safely on the disk, so that a later run can take it up.

#include <fcntl.h>
#include <unistd.h>

#include <fstream>

#include "base/text.hpp"
#include "io/descriptor.hpp"
#include "io/errors.hpp"
#include "io/formats/zarr/parts.hpp"
#include "batch/file_job.hpp"
#include "io/output_file.hpp"
#include "io/json_output.hpp"

namespace voxmill::internal::batch {
namespace {

namespace fs = std::filesystem;

constexpr int parts_version = 1;

// Tiles are for OME-Zarr only: the leader would spend as long copying them into any other format.
Tasks tasks_of(const FileJob& job, Index members) {
  Tasks tasks{job.input_geometry().shape, job.channels};
  if (names_zarr(job.paths.output) && tasks.count() < members) {
    const Index5 chunk = open_parts("", job.output.shape, job.sink.dtype)->layout().chunk;
    tasks.shares = shares_of(job.batch.steps, job.input_geometry(), shape_of(chunk).extent(),
                             divide_up(4 * members, tasks.count()));
  }
  return tasks;
}

class PartsWriter final : public VolumeWriter {
 public:
  PartsWriter(ZarrArray& array, const fs::path& output) : array_(array), output_(output) {}

  Traversal traversal() const override { return {.chunk = array_.layout().chunk}; }
  void write(const ConstBlock& source) override {
    naming_errors("write", output_, [&] { array_.write(source); });
  }
  void finish() override {}

 private:
  ZarrArray& array_;
  const fs::path& output_;
};

class SharedFile {
 public:
  SharedFile(std::shared_ptr<FileJob> job, Team& team) : job_(std::move(job)), team_(team) {}

  void run(Engine& engine, Drain& drain) {
    team_.together([&] { return open(); });
    for (const std::string& part : team_.together([&] { return checksum_part(); }))
      input_checksum_ += std::stoull(part);
    job_->outcome.skipped =
        team_.together([&] { return team_.leads() ? set_up() : ""; })[0] == "done";
    if (job_->outcome.skipped) return;
    team_.together([&] { return compute(engine, drain); });
    if (team_.leads()) assemble();
  }

 private:
  fs::path note(std::string_view name) const { return folder_ / parts_notes / name; }
  fs::path note(Index task) const { return note(fmt::to_string(task)); }

  std::string open() {
    job_->open();
    folder_ = job_->folder() / fmt::format(".{}.parts", job_->paths.output.filename().native());
    array_ = open_parts(folder_, job_->output.shape, job_->sink.dtype);
    tasks_ = tasks_of(*job_, team_.all.size);
    return "";
  }

  std::string checksum_part() {
    const Timed timed(job_->source.seconds);
    return fmt::to_string(checksum_of(*job_->source.reader, job_->batch.settings.buffer_allowance(),
                                      *job_, team_.all.rank, team_.all.size));
  }

  // Keeps the parts of an earlier run only if they are of this very job.
  std::string set_up() {
    if (job_->is_finished([&] { return input_checksum_; })) {
      fs::remove_all(folder_);
      return "done";
    }
    // It is made now for its errors and warnings, and to have its room on the disk.
    job_->create_output();
    final_ = std::move(job_->sink.writer);
    if (names_zarr(job_->paths.output)) final_.reset();
    Record record = job_->batch.record.value_or(Record{});
    record.input = {job_->paths.input, job_->folder(), job_->input_geometry()};
    record.input.checksum = checksum_text(input_checksum_);
    const JsonValue key{{"version", parts_version},
                        {"core", to_string(tasks_.shares.core)},
                        {"record", JsonValue::parse(record.json())}};
    if (JsonValue::parse(std::ifstream(note("job")), nullptr, false) == key) return "";
    naming_errors("write", folder_, [&] {
      // The notes go first, so that none outlives its chunks.
      fs::remove(note("job"));
      fs::remove_all(folder_);
      fs::create_directories(folder_ / parts_notes);
    });
    write_text(note("job"), json_text(key), {});
    return "";
  }

  Region result_of(const Task& task) const {
    const Shape& output = job_->output.shape;
    Region region =
        Region::of(task.time_point, task.first_channel * output.c / tasks_.shape.c,
                   tasks_.shares.count() > 1 ? task.share.core : Box{{}, output.extent()});
    region.size[axis_c] = task.channels * output.c / tasks_.shape.c;
    return region;
  }

  std::optional<Task> next_task() {
    for (Index number = 0; (number = team_.draw(1 + job_->number)) < tasks_.count();) {
      if (fs::exists(note(number))) continue;
      array_->erase(result_of(tasks_[number]));
      return tasks_[number];
    }
    return std::nullopt;
  }

  std::string compute(Engine& engine, Drain& drain) {
    const std::shared_ptr<Sink> sink(job_, &job_->sink);
    sink->writer = std::make_unique<PartsWriter>(*array_, job_->paths.output);
    sink->traversal = sink->writer->traversal();
    const auto write_note = [&](const Task& task) {
      drain.then(sink, [this, path = note(task.number), clipped = std::exchange(sink->clipped, 0)] {
        naming_errors("write", job_->paths.output, [&] {
          if (syncfs(Descriptor(folder_, O_RDONLY).number()) != 0) throw_system_error();
        });
        const std::uint64_t checksum = std::exchange(job_->sink.checksum, 0).value_or(0);
        write_text(path, fmt::format("{} {}", checksum, clipped), {.overwrite = true});
      });
    };
    try {
      const Plan& plan = engine.prepare(with_extent(job_->input_geometry(), tasks_.shares.window()),
                                        sink->chunk(), *job_);
      job_->outcome.compute_seconds = engine.run(
          job_->source, tasks_, [&] { return next_task(); }, drain, sink, job_->folder(), *job_,
          write_note);
      job_->note_plan(plan, engine.device());
      job_->outcome.tiles *= tasks_.shares.count();
    } catch (...) {
      drain.wait();
      throw;
    }
    drain.wait();
    if (sink->failed) std::rethrow_exception(sink->failure);
    return "";
  }

  void assemble() {
    Sink& sink = job_->sink;
    const Timed timed(sink.seconds);
    std::uint64_t total = 0;
    for (Index number = 0; number < tasks_.count(); ++number) {
      std::uint64_t checksum = 0;
      Index clipped = 0;
      if (!(std::ifstream(note(number)) >> checksum >> clipped)) {
        throw Error("'{}' is missing. All ranks must see the output folder on one shared disk",
                    note(number).native());
      }
      total += checksum;
      sink.clipped += clipped;
    }
    sink.checksum = total;
    job_->conclude(input_checksum_, [&] {
      if (!final_) {
        publish_parts(folder_, job_->paths.output, job_->output, sink.dtype, job_->writing, *job_);
        return;
      }
      Scratch scratch;
      for_each_piece(job_->output.shape, sink.dtype, sink.traversal, "writing", *job_,
                     [&](const Region& piece) {
                       const Block block = scratch.block(sink.dtype, piece);
                       array_->read(block);
                       final_->write(block);
                     });
      final_->finish();
      fs::remove(note("job"));
      fs::remove_all(folder_);
    });
  }

  std::shared_ptr<FileJob> job_;
  Team& team_;
  fs::path folder_;
  std::unique_ptr<ZarrArray> array_;
  Tasks tasks_;
  std::uint64_t input_checksum_ = 0;
  // The leader's, for any format but Zarr.
  std::unique_ptr<VolumeWriter> final_;
};

}  // namespace

bool is_worth_sharing(const Batch& batch, Index file, Index members) {
  Monitor silent;
  FileJob job(batch, file, silent);
  try {
    job.open();
    return !job.source.reader->header().traversal.sequential && tasks_of(job, members).count() > 1;
  } catch (const std::exception&) {
    // The member that gets it will say what is wrong.
    return false;
  }
}

void share_file(const std::shared_ptr<FileJob>& job, Engine& engine, Drain& drain, Team& team) {
  drain.wait();
  try {
    SharedFile(job, team).run(engine, drain);
  } catch (...) {
    job->outcome.failure = std::current_exception();
  }
  if (team.leads()) job->report();
}

}  // namespace voxmill::internal::batch
