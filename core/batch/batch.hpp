#pragma once

#include <future>

#include "backend/devices.hpp"
#include "batch/outputs.hpp"
#include "batch/record.hpp"
#include "batch/teams.hpp"

// From files to files: one operation on one file is a batch too.

namespace voxmill::internal::batch {

// How a job is to be done, whatever its files.
struct JobSettings : Settings {
  ReadOptions reading;
  WriteOptions writing;
  // Without it, what the last step usually gives.
  std::optional<DType> dtype;
};

struct FileSet {
  // Empty if no step reads it.
  std::filesystem::path input;
  std::vector<Destination> destinations;
  // In place of the one that the settings choose.
  std::optional<Index> series{};

  const std::filesystem::path& output() const { return destinations.back().path; }
};

struct Outcome {
  std::exception_ptr failure;
  // An earlier run had finished it.
  bool skipped = false;
  std::string device;
  Index tiles = 0;
  Bytes peak_memory;
  double read_seconds = 0;
  double compute_seconds = 0;
  double write_seconds = 0;
  // What the last step gave, if it gives more than a volume.
  Results results;
};

struct Batch {
  std::vector<FileSet> files;
  JobSettings settings;
  std::shared_ptr<const Program> program;
  // Those that the program names.
  std::shared_ptr<Files> named;
  // If it is set, each output gets this record, completed.
  std::optional<Record> record;
  // What a record shows to be finished is skipped.
  bool resumes = false;
  // Of a replay: the independent tiles that it should come to.
  std::optional<std::vector<std::string>> recorded_tiles;
  // Writes further files, which get their names together with a result.
  std::function<void(const WriteOptions&)> attach;
  // Called by the member that ends a file, from any of its threads, one at a time.
  std::function<void(Index file, const Outcome&)> on_outcome;
};

using DeviceOpening = std::future<std::unique_ptr<Device>>;
DeviceOpening open_meanwhile(DeviceChoice choice, Monitor& monitor);

// One member's part of a batch. A file that fails does so alone, in its outcome; after an interrupt
// the rest have none. Any thread may call the monitor.
void run_batch(const Batch& batch, DeviceOpening opening, Team& team, Monitor& monitor);

// What would become of a file, in lines for the user. Writes nothing.
std::string dry_run(const Batch& batch, Index file, Executor& executor, Monitor& monitor);

}  // namespace voxmill::internal::batch
