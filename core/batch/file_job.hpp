#pragma once

#include "batch/batch.hpp"

namespace voxmill::internal::batch {

// One file of a batch on its way. As a monitor, it says which file a message is about.
class FileJob final : public Monitor {
 public:
  FileJob(const Batch& of_batch, Index file, Monitor& monitor);

  void progress(std::string_view stage, double fraction) override;
  void notice(std::string_view message) override {
    if (!is_quiet) monitor_.notice(named(message));
  }
  void warning(std::string_view message) override {
    if (!is_quiet) monitor_.warning(named(message));
  }
  bool cancelled() const override { return monitor_.cancelled(); }

  // Reads the header, and works out the result's geometry if that takes no computing.
  void open();
  // Whether the outputs are there, intact, from this input and recipe. Throws if another is in the
  // way. The input's checksum is asked for only if it matters.
  bool is_finished(const std::function<std::uint64_t()>& input_checksum);
  // Reads the input again, unless all of it has been noted.
  std::uint64_t input_checksum();
  // Keeps other runs from its outputs. Throws if that fails, unless it `is_finished`.
  bool claim_unless_finished(const std::function<std::uint64_t()>& input_checksum);
  // Once the outputs are in the commit: adds the record, and publishes them all.
  void conclude(std::uint64_t of_input, std::uint64_t of_output);
  void note_plan(const Executor& executor);
  void report();

  std::filesystem::path folder() const;
  // Where a team keeps what it has done so far.
  std::filesystem::path parts_folder() const;
  StoreRoom room() const { return {batch.settings.buffer_allowance(), folder()}; }
  DType dtype() const { return outputs.dtype_for(*result); }

  const Batch& batch;
  const Index number;
  const FileSet& paths;
  std::shared_ptr<Source> source;
  Graph graph;
  // Null unless it is a volume whose geometry is known beforehand.
  const Node* result = nullptr;
  std::optional<Record> record = batch.record;
  Outputs outputs;
  Outcome outcome;
  // Another member says what there is to say.
  bool is_quiet = false;

 private:
  std::string named(std::string_view message) const;
  Fingerprint input_fingerprint(std::uint64_t checksum) const;
  bool is_intact(const Record& old);

  Monitor& monitor_;
};

// How a team gets through a file.
enum class Division : char {
  none,      // one member takes it
  by_tasks,  // members take time points, channels or tiles that need nothing of each other
  by_halos,  // they take its iterative steps together
};

// For one of the files that are left over after an even split.
Division division_of(const Batch& batch, Index file, Index members);
// Removes what a team has left, if anything.
void discard_parts(const std::filesystem::path& folder);
// All members take tasks of one file, and the leader reports it.
void share_file(const std::shared_ptr<FileJob>& job, Executor& executor, Drain& drain, Team& team);

}  // namespace voxmill::internal::batch
