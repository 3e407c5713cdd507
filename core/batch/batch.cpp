#include "batch/batch.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "batch/file_job.hpp"
#include "io/formats/zarr/parts.hpp"
#include "io/value_files.hpp"

namespace voxmill::internal::batch {

namespace fs = std::filesystem;

namespace {

using JobPointer = std::shared_ptr<FileJob>;

// Whether the input is best read in one go: not if a step takes a part of it, or reads it itself.
bool reads_all(const FileJob& job) {
  if (job.source->traversal().sequential) return true;
  const Node& first = job.graph.nodes()[Graph::node_of(0)];
  if (first.footprint.moves_values)
    return first.geometry().shape.count() * 2 > job.source->geometry().shape.count();
  return !(*job.batch.program)[0].type->on_host;
}

// All that needs no device: the header, the output and, if there is room, the voxels.
void load(FileJob& job, Drain& drain) {
  job.open();
  job.outcome.skipped = job.is_finished([&] { return job.input_checksum(); });
  if (job.outcome.skipped) return;
  job.outputs.check_names(job.writing);
  if (job.result != nullptr) job.outputs.create(*job.result, job.writing, job.room(), drain);
  if (!job.source) return;
  if (job.record) job.source->checksum = 0;
  if (job.record || reads_all(job))
    job.source->read_ahead(job.batch.settings.room_in(job.folder()), job);
}

// Opens the files that fall to one member, each while the one before it is computed.
class Loader {
 public:
  Loader(const Batch& batch, const std::vector<Index>& files, Team& team, Drain& drain,
         Monitor& monitor)
      : thread_([&, this] {
          for (Index next = team.all.rank; next < std::ssize(files) && !monitor.cancelled();) {
            const auto job = std::make_shared<FileJob>(batch, files[next], monitor);
            try {
              load(*job, drain);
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

void compute(FileJob& job, Executor& executor, Drain& drain) {
  double seconds = drain.seconds_waited();
  {
    const Timed timed(seconds);
    executor.set_input(job.source, job.folder());
    job.outputs.compute(executor, job.writing, job.room(), drain);
  }
  const double fed = executor.job() ? executor.job()->seconds_waited() : 0;
  job.outcome.compute_seconds = std::max(seconds - drain.seconds_waited() - fed, 0.0);
  job.note_plan(executor);
}

void finish(FileJob& job, std::uint64_t input_checksum) {
  try {
    job.outputs.check_written();
    const auto& sink = job.outputs.sink();
    const std::uint64_t output_checksum =
        sink ? sink->checksum.value_or(0)
             : checksum_of(text_for(job.paths.output(), job.outputs.results.values.at(0)));
    job.conclude(input_checksum, output_checksum, [&] { job.outputs.publish(job.writing); });
  } catch (...) {
    job.outcome.failure = std::current_exception();
  }
}

// Stands for a file that a plan is to suit.
class Unwritten final : public Sink {
 public:
  Unwritten(DType of_type, const Traversal& walk) : Sink(of_type), traversal_(walk) {}
  void put(Device&, ConstField, const Region&) override {}
  void put(const ConstBlock&) override {}
  Traversal traversal() const override { return traversal_; }

 private:
  Traversal traversal_;
};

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
  Loader loader(batch, own, team, drain, monitor);
  std::unique_ptr<Device> device;
  team.together([&] {
    device = opening.get();
    device->attach_thread();
    return "";
  });
  Executor executor(*device, batch.program, *batch.named, batch.settings);
  while (const JobPointer job = loader.next()) {
    std::uint64_t input_checksum = 0;
    try {
      if (!job->outcome.failure && !job->outcome.skipped) {
        compute(*job, executor, drain);
        if (job->record) input_checksum = job->input_checksum();
      }
    } catch (...) {
      job->outcome.failure = std::current_exception();
    }
    if (job->source) job->source->free_store();
    drain.then([job, input_checksum] {
      if (!job->outcome.failure && !job->outcome.skipped) finish(*job, input_checksum);
      job->report();
    });
  }
  for (Index file = 0; file < std::ssize(shared); ++file) {
    if (shared[file])
      share_file(std::make_shared<FileJob>(batch, file, monitor), executor, drain, team);
  }
}

std::string dry_run(const Batch& batch, Index file, Executor& executor, Monitor& monitor) {
  FileJob job(batch, file, monitor);
  job.open();
  const fs::path& output = job.paths.output();
  const StepId last = batch.program->last();
  executor.set_input(job.source);
  const Node& result = executor.settle(last, job);
  const Shape& shape = result.geometry().shape;
  const DType dtype = result.gives_volume ? job.outputs.dtype_for(result) : DType::float32;
  std::string text =
      job.source
          ? fmt::format("{} -> {}\n  input    {}, {}", job.paths.input.native(), output.native(),
                        to_string(job.source->geometry().shape), name_of(job.source->dtype()))
          : output.native();
  text += "\n  output   ";
  text += result.gives_volume ? fmt::format("{}, {}, {}", to_string(shape), name_of(dtype),
                                            to_string(size_of(dtype) * shape.count()))
                              : fmt::format("a {}", name_of((*batch.program)[last].type->gives));
  for (const Destination& saved :
       std::span(job.paths.destinations).first(job.paths.destinations.size() - 1))
    text += fmt::format("\n  saves    {}", saved.path.native());
  if (job.is_finished([&] { return job.input_checksum(); })) return text + "\n  finished already";
  if (fs::is_directory(job.folder())) {
    job.outputs.check_names(job.writing);
    if (result.gives_volume) check_output(output, job.writing, result.geometry(), dtype);
  }
  if (!result.operation) return text;
  Traversal walk;
  if (names_zarr(output)) walk.chunk = open_parts("", shape, dtype)->layout().chunk;
  const Unwritten sink(dtype, walk);
  for (const Pass& pass : executor.plan(last, &sink, job, true)) {
    std::vector<std::string_view> names;
    names.reserve(pass.stages.size());
    for (const Stage& stage : pass.stages) names.emplace_back(executor.nodes()[stage.node].name);
    text += fmt::format("\n  tiles    {}: {}", fmt::join(names, ", "), pass.describe());
  }
  return text + fmt::format("\n  memory   {} at the peak, on {}",
                            to_string(executor.device().ledger().peak()),
                            executor.device().info().id());
}

}  // namespace voxmill::internal::batch
