// A team meets in a hidden folder beside the output. Members write their tasks there as Zarr
// chunks, with a note for each that is safely on the disk, so that a later run can take it up.

#include <fcntl.h>
#include <unistd.h>

#include <fstream>

#include <fmt/ranges.h>
#include "base/text.hpp"
#include "batch/file_job.hpp"
#include "io/descriptor.hpp"
#include "io/errors.hpp"
#include "io/formats/zarr/metadata.hpp"
#include "io/formats/zarr/parts.hpp"
#include "io/json_output.hpp"
#include "io/output_file.hpp"

namespace voxmill::internal::batch {
namespace {

namespace fs = std::filesystem;

constexpr int parts_version = 1;

// Tiles are for OME-Zarr only: the leader would spend as long copying them into any other format.
Tasks tasks_of(const FileJob& job, Index members) {
  const NodeId goal = Graph::node_of(job.batch.program->last());
  const Shape& shape = job.result->geometry().shape;
  Tasks tasks{shape, channels_together(job.graph.nodes(), goal)};
  if (names_zarr(job.paths.output()) && tasks.count() < members) {
    const Index5 chunk = chunk_for(shape, job.dtype(), ample_memory);
    tasks.shares = shares_of(job.graph.nodes(), goal, shape_of(chunk).extent(),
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

  void run(Executor& executor, Drain& drain) {
    team_.together("the input", [&] { return open(); });
    for (const std::string& part : team_.together("the checksum", [&] { return checksum_part(); }))
      input_checksum_ += std::stoull(part);
    job_->outcome.skipped = team_.together("the output", [&] {
      return team_.leads() ? set_up(drain) : "";
    })[0] == "done";
    if (job_->outcome.skipped) {
      if (team_.leads() && job_->outputs.writing.commit->has(job_->paths.output()))
        discard_parts(folder_);
      return;
    }
    team_.together("the tasks", [&] { return compute(executor, drain); });
    if (team_.leads()) assemble();
  }

 private:
  fs::path note(std::string_view name) const { return folder_ / parts_notes / name; }
  fs::path note(Index task) const { return note(fmt::to_string(task)); }

  std::string open() {
    job_->open();
    folder_ = job_->parts_folder();
    array_ = open_parts(folder_, job_->result->geometry().shape, job_->dtype());
    tasks_ = tasks_of(*job_, team_.all.size);
    return "";
  }

  std::string checksum_part() {
    return fmt::to_string(job_->source->read_checksum(job_->batch.settings.buffer_allowance(),
                                                      *job_, team_.all.rank, team_.all.size));
  }

  // Keeps the parts of an earlier run only if they are of this very job.
  std::string set_up(Drain& drain) {
    if (job_->claim_unless_finished([&] { return input_checksum_; })) {
      return "done";
    }
    // It is made now for its errors and warnings, and to have its room on the disk.
    job_->outputs.create(*job_->result, job_->room(), drain);
    final_ = std::move(job_->outputs.sink()->writer);
    if (names_zarr(job_->paths.output()) && job_->outputs.writing.storage == Storage{})
      final_.reset();
    Record record = job_->record.value_or(Record{});
    record.input = {job_->paths.input, job_->folder(), job_->source->geometry()};
    record.input.checksum = checksum_text(input_checksum_);
    const JsonValue key{{"version", parts_version},
                        {"core", to_string(tasks_.shares.core)},
                        {"record", JsonValue::parse(record.json())}};
    JsonValue old = JsonValue::parse(std::ifstream(note("job")), nullptr, false);
    if (const auto recipe = "/record/recipe"_json_pointer;
        old.contains(recipe) && old[recipe].is_string() &&
        record.same_recipe(old[recipe].get<std::string>()))
      old[recipe] = key[recipe];
    if (old == key) return "";
    naming_errors("write", folder_, [&] {
      discard_parts(folder_);
      if (is_taken(folder_)) throw Error("it is in the way, and cannot be removed");
      fs::create_directories(folder_ / parts_notes);
    });
    write_text(note("job"), json_text(key), {});
    return "";
  }

  static Region result_of(const Task& task) {
    Region region = Region::of(task.time_point, task.first_channel, task.share.core);
    region.size[axis_c] = task.channels;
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

  std::string compute(Executor& executor, Drain& drain) {
    const auto sink =
        std::make_shared<FileSink>(std::make_unique<PartsWriter>(*array_, job_->paths.output()),
                                   tasks_.shape, job_->dtype(), drain);
    sink->checksum = 0;
    std::size_t noted = 0;
    const auto write_note = [&](const Task& task) {
      const std::vector<std::string> chosen = choice_texts(executor.choices(noted));
      noted += chosen.size();
      sink->then([this, &file = *sink, path = note(task.number), chosen,
                  clipped = std::exchange(sink->clipped, 0)] {
        naming_errors("write", job_->paths.output(), [&] {
          if (syncfs(Descriptor(folder_, O_RDONLY).number()) != 0) throw_system_error();
        });
        const std::uint64_t checksum = std::exchange(file.checksum, 0).value_or(0);
        write_text(path, fmt::format("{} {}\n{}", checksum, clipped, fmt::join(chosen, "\n")),
                   {.overwrite = true});
      });
    };
    try {
      const Timed timed(job_->outcome.compute_seconds);
      const bool is_cut = tasks_.shares.count() > 1;
      executor.set_input(job_->source, job_->folder(),
                         is_cut ? std::optional(tasks_.shares.window()) : std::nullopt);
      executor.run(job_->batch.program->last(), sink, *job_,
                   {tasks_, [&] { return next_task(); }, write_note});
      job_->note_plan(executor);
      job_->outcome.tiles *= tasks_.shares.count();
    } catch (...) {
      drain.wait();
      throw;
    }
    drain.wait();
    job_->outcome.write_seconds = sink->seconds;
    sink->throw_if_failed();
    return "";
  }

  void assemble() {
    std::optional<Timed> timed(job_->outcome.write_seconds);
    const DType dtype = job_->dtype();
    Index all_clipped = 0;
    std::uint64_t total = 0;
    std::vector<std::string> chosen;
    for (Index number = 0; number < tasks_.count(); ++number) {
      std::uint64_t checksum = 0;
      Index clipped = 0;
      std::ifstream text(note(number));
      if (!(text >> checksum >> clipped)) {
        throw Error("'{}' is missing. All ranks must see the output folder on one shared disk",
                    note(number).native());
      }
      total += checksum;
      all_clipped += clipped;
      for (std::string line; std::getline(text >> std::ws, line);) chosen.push_back(line);
    }
    if (final_) {
      Scratch scratch;
      for_each_piece(tasks_.shape, dtype, {.chunk = array_->layout().chunk}, "writing", *job_,
                     [&](const Region& piece) {
                       const Block block = scratch.block(dtype, piece);
                       array_->read(block);
                       final_->write(block);
                     });
      final_->finish();
    } else {
      publish_parts(folder_, job_->paths.output(), job_->result->geometry(), dtype,
                    job_->outputs.writing, *job_);
    }
    if (job_->record) job_->record->add_choices(chosen);
    timed.reset();
    job_->conclude(input_checksum_, total);
    warn_if_clipped(all_clipped, dtype, *job_);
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

void discard_parts(const fs::path& folder) {
  // This note goes first, so that none that counts outlives its chunks.
  std::error_code failure;
  fs::remove(folder / parts_notes / "job", failure);
  if (!failure) fs::remove_all(folder, failure);
}

Division division_of(const Batch& batch, Index file, Index members) {
  Monitor silent;
  FileJob job(batch, file, silent);
  try {
    job.open();
    const Nodes nodes = job.graph.nodes();
    // Each member would have to go through all the states before its own.
    const auto records = [](const Node& node) { return node.footprint.records > 1; };
    const bool has_tasks = job.result != nullptr && job.paths.destinations.size() == 1 &&
                           job.source &&
                           suits_items(job.source->traversal(), job.source->geometry().shape) &&
                           std::ranges::none_of(nodes, records);
    const Index tasks = has_tasks ? tasks_of(job, members).count() : 1;
    const Index left_over = std::ssize(batch.files) % members;
    bool exchanges = false;
    for (StepId step = 0; step < batch.program->size(); ++step) {
      const Footprint& known = nodes[Graph::node_of(step)].footprint;
      exchanges |= job.graph.is_bound(step)
                       ? known.steps_alone > 0 && (known.reach || known.survey)
                       : (*batch.program)[step].type->step_count() != nullptr && left_over == 1;
    }
    // Halos cost work, so they are for when half of the members would be idle without them.
    if (exchanges && batch.settings.tiling == Tiling::exact &&
        2 * std::max(tasks, left_over) <= members)
      return Division::by_halos;
    return tasks > 1 ? Division::by_tasks : Division::none;
  } catch (const std::exception&) {
    // The member that gets it will say what is wrong.
    return Division::none;
  }
}

void share_file(const std::shared_ptr<FileJob>& job, Executor& executor, Drain& drain, Team& team) {
  drain.wait();
  try {
    SharedFile(job, team).run(executor, drain);
  } catch (...) {
    job->outcome.failure = std::current_exception();
  }
  if (team.leads()) job->report();
}

}  // namespace voxmill::internal::batch
