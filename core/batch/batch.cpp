#include "batch/batch.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/interruption.hpp"
#include "base/text.hpp"
#include "batch/file_job.hpp"
#include "io/value_files.hpp"

namespace voxmill::internal::batch {

namespace {

using JobPointer = std::shared_ptr<FileJob>;

// A file that fails does so alone.
void attempt(FileJob& job, const std::function<void()>& work) {
  try {
    if (!job.outcome.failure && !job.outcome.skipped) work();
  } catch (...) {
    job.outcome.failure = std::current_exception();
  }
}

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
  if (job.outputs.are_written_elsewhere) {
    if (job.source) job.source->read_ahead(job.batch.settings.room_in(job.folder()), job);
    return;
  }
  job.outcome.skipped = job.claim_unless_finished([&] { return job.input_checksum(); });
  if (job.outcome.skipped) return;
  if (job.result != nullptr) job.outputs.create(*job.result, job.room(), drain);
  if (!job.source) return;
  if (job.record) job.source->checksum = 0;
  if (job.record || reads_all(job))
    job.source->read_ahead(job.batch.settings.room_in(job.folder()), job);
}

// Opens the files that fall to one member, each while the one before it is computed.
class Loader {
 public:
  // It begins with the file at its own place, and draws the rest from `counter`.
  Loader(const Batch& batch, const std::vector<Index>& files, Team& team, Team::Place place,
         Index counter, Drain& drain, Monitor& monitor)
      : thread_([&, this, place, counter] {
          const Interruption interruption(&monitor);
          for (Index next = place.rank; next < std::ssize(files) && !monitor.cancelled();) {
            const auto job = std::make_shared<FileJob>(batch, files[next], monitor);
            attempt(*job, [&] {
              if (opens_files) load(*job, drain);
            });
            if (!jobs_.push(job) || !jobs_.wait_until_at_most(0)) break;
            next = place.size + team.draw(counter);
          }
          jobs_.close();
        }) {}
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;
  ~Loader() { jobs_.abandon(); }

  JobPointer next() { return jobs_.pop().value_or(nullptr); }

  std::atomic<bool> opens_files = true;

 private:
  Queue<JobPointer> jobs_;
  std::jthread thread_;
};

void compute(FileJob& job, Executor& executor, Drain& drain) {
  double seconds = drain.seconds_waited();
  {
    const Timed timed(seconds);
    executor.set_input(job.source, job.folder());
    job.outputs.compute(executor, job.room(), drain);
  }
  const double fed = executor.job() ? executor.job()->seconds_waited() : 0;
  job.outcome.compute_seconds = std::max(seconds - drain.seconds_waited() - fed, 0.0);
  job.note_plan(executor);
  if (job.record) job.record->add_choices(choice_texts(executor.choices()));
}

void finish(FileJob& job, std::uint64_t input_checksum) {
  job.outputs.check_written();
  const auto& sink = job.outputs.sink();
  const std::uint64_t output_checksum =
      sink ? sink->checksum.value_or(0)
           : checksum_of(text_for(job.paths.output(), job.outputs.results.values.at(0)));
  job.outputs.finish();
  job.conclude(input_checksum, output_checksum);
}

// Files that do not go round evenly would leave members idle, so all of them work on each of those.
std::vector<Division> choose_divisions(const Batch& batch, Team& team) {
  const Index count = std::ssize(batch.files);
  const std::string marks = team.together("who takes which file", [&] {
    std::string chosen(team.leads() ? count : 0, static_cast<char>(Division::none));
    for (Index file = count - count % team.all.size; file < count && team.leads(); ++file)
      chosen[file] = static_cast<char>(division_of(batch, file, team.all.size));
    return chosen;
  })[0];
  std::vector<Division> divisions(count);
  std::ranges::transform(marks, divisions.begin(),
                         [](char mark) { return static_cast<Division>(mark); });
  return divisions;
}

// One member's part of a batch.
class Member {
 public:
  Member(const Batch& batch, Team& team, Monitor& monitor)
      : batch_(batch), team_(team), monitor_(monitor) {}

  void run(DeviceOpening opening) {
    const std::vector<Division> divisions = choose_divisions(batch_, team_);
    std::vector<Index> own;
    for (Index file = 0; file < std::ssize(divisions); ++file) {
      if (divisions[file] == Division::none) own.push_back(file);
    }
    Loader loader(batch_, own, team_, team_.all, 0, drain_, monitor_);
    team_.together("starting", [&] {
      device_ = opening.get();
      device_->attach_thread();
      return "";
    });
    executor_ =
        std::make_unique<Executor>(*device_, batch_.program, *batch_.named, batch_.settings);
    take_files(loader);
    regroup();
    for (Index file = 0; file < std::ssize(divisions); ++file) {
      if (divisions[file] == Division::none) continue;
      if (working_.size < team_.all.size) {
        left_.push_back(file);
        continue;
      }
      const auto job = std::make_shared<FileJob>(batch_, file, monitor_);
      divisions[file] == Division::by_tasks ? share_file(job, *executor_, drain_, team_)
                                            : span(job);
      check_device();
      regroup();
    }
    take_what_is_left();
  }

 private:
  void take_files(Loader& loader) {
    while (const JobPointer job = loader.next()) {
      if (is_retired_) {
        passed_over_.push_back(job->number);
        continue;
      }
      const bool was_sound = !job->outcome.failure;
      attempt(*job, [&] { compute(*job, *executor_, drain_); });
      if (was_sound && job->outcome.failure) check_device();
      loader.opens_files = !is_retired_;
      hand_to_drain(job);
    }
  }

  void hand_to_drain(const JobPointer& job) {
    std::uint64_t input_checksum = 0;
    attempt(*job, [&] { input_checksum = job->record ? job->input_checksum() : 0; });
    if (job->source) job->source->free_store();
    drain_.then([job, input_checksum] {
      const Interruption interruption(job.get());
      attempt(*job, [&] { finish(*job, input_checksum); });
      job->report();
    });
  }

  // Every member goes through the whole program, and the leader writes what comes of it.
  void span(const JobPointer& job) {
    job->is_quiet = job->outputs.are_written_elsewhere = !team_.leads();
    drain_.wait();
    attempt(*job, [&] {
      job->outcome.skipped = team_.together("the input", [&] {
        load(*job, drain_);
        return job->outcome.skipped ? "done" : "";
      })[0] == "done";
    });
    executor_->span(&team_);
    attempt(*job, [&] { team_.in_step([&] { compute(*job, *executor_, drain_); }); });
    executor_->span(nullptr);
    if (team_.leads()) hand_to_drain(job);
  }

  void check_device() {
    const auto failure = device_->lasting_failure();
    if (!failure) return;
    is_retired_ = true;
    monitor_.warning(
        fmt::format("{} has failed, and takes no more files: {}", device_->info().id(), *failure));
  }

  // Finds out who still works, and which files the others have left.
  void regroup() {
    const std::vector<std::string> said =
        team_.exchange(is_retired_ ? fmt::format("retired {}", fmt::join(passed_over_, " ")) : "");
    passed_over_.clear();
    working_ = {std::count(said.begin(), said.begin() + team_.all.rank, ""),
                std::ranges::count(said, "")};
    for (const std::string& text : said) {
      for (const std::string_view word : words_of(text)) {
        if (const auto file = parse_integer(word)) left_.push_back(*file);
      }
    }
  }

  void take_what_is_left() {
    for (Index round = 1; !left_.empty() && working_.size > 0; ++round) {
      const std::vector<Index> files = std::exchange(left_, {});
      if (!is_retired_) {
        Loader loader(batch_, files, team_, working_, -round, drain_, monitor_);
        take_files(loader);
      }
      regroup();
    }
    drain_.then([&batch = batch_, files = team_.leads() ? left_ : std::vector<Index>()] {
      const auto failure = std::make_exception_ptr(
          Error("it was not tried, since the GPU had failed. Run the same command again"));
      for (const Index file : files) batch.on_outcome(file, {.failure = failure});
    });
  }

  const Batch& batch_;
  Team& team_;
  Monitor& monitor_;
  // The device is closed first, while the last of the output is written.
  Drain drain_{batch_.settings.buffer_allowance()};
  std::unique_ptr<Device> device_;
  std::unique_ptr<Executor> executor_;
  bool is_retired_ = false;
  // The files that it has drawn since it retired, and those that all members know to be left.
  std::vector<Index> passed_over_;
  std::vector<Index> left_;
  // Among the members that have not retired.
  Team::Place working_;
};

}  // namespace

DeviceOpening open_meanwhile(DeviceChoice choice, Monitor& monitor) {
  return std::async(std::launch::async,
                    [choice, &monitor] { return open_device(choice, monitor); });
}

void run_batch(const Batch& batch, DeviceOpening opening, Team& team, Monitor& monitor) {
  const Interruption interruption(&monitor);
  Member(batch, team, monitor).run(std::move(opening));
}

}  // namespace voxmill::internal::batch
