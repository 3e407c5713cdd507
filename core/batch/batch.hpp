#pragma once

#include <future>

#include "backend/devices.hpp"
#include "exec/engine.hpp"
#include "batch/record.hpp"
#include "batch/team.hpp"

// From files to files: one operation on one file is a batch too.

namespace voxmill::internal::batch {

struct FilePair {
  std::filesystem::path input;
  std::filesystem::path output;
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
};

struct Batch {
  std::vector<FilePair> files;
  JobSettings settings;
  Steps steps;
  // If it is set, each output gets this record, completed, and what is finished is skipped.
  std::optional<Record> record;
  // Called by the member that ends a file, from any of its threads, one at a time.
  std::function<void(Index file, const Outcome&)> on_outcome;
};

using DeviceOpening = std::future<std::unique_ptr<Device>>;
DeviceOpening open_meanwhile(DeviceChoice choice, Monitor& monitor);

// One member's part of a batch. A file that fails does so alone, in its outcome; after an interrupt
// the rest have none. Any thread may call the monitor.
void run_batch(const Batch& batch, DeviceOpening opening, Team& team, Monitor& monitor);

// What would become of a file, in lines for the user. Writes nothing.
std::string dry_run(const Batch& batch, Index file, Engine& engine, Monitor& monitor);

}  // namespace voxmill::internal::batch
