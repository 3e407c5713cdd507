#pragma once

#include "batch/batch.hpp"

namespace voxmill::internal::batch {

// One file of a batch on its way. As a monitor, it says which file a message is about.
class FileJob final : public Monitor {
 public:
  FileJob(const Batch& of_batch, Index file, Monitor& monitor);

  void progress(std::string_view stage, double fraction) override;
  void notice(std::string_view message) override { monitor_.notice(named(message)); }
  void warning(std::string_view message) override { monitor_.warning(named(message)); }
  bool cancelled() const override { return monitor_.cancelled(); }

  // Reads the header, and works out the result's geometry if that takes no computing.
  void open();
  // Whether the outputs are there, intact, from this input and recipe. Throws if another is in the
  // way. The input's checksum is asked for only if it matters.
  bool is_finished(const std::function<std::uint64_t()>& input_checksum);
  // Reads the input again, unless all of it has been noted.
  std::uint64_t input_checksum();
  // Writes the record, then lets `publish` give the outputs their names.
  void conclude(std::uint64_t of_input, std::uint64_t of_output,
                const std::function<void()>& publish);
  void note_plan(const Executor& executor);
  void report();

  std::filesystem::path folder() const;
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
  WriteOptions writing = batch.settings.writing;
  Outputs outputs;
  Outcome outcome;

 private:
  std::string named(std::string_view message) const;
  Fingerprint input_fingerprint(std::uint64_t checksum) const;
  bool is_intact(const Record& old);

  Monitor& monitor_;
};

// Whether a team would get through this file sooner than one of its members.
bool is_worth_sharing(const Batch& batch, Index file, Index members);
// All members work on one file, and the leader reports it.
void share_file(const std::shared_ptr<FileJob>& job, Executor& executor, Drain& drain, Team& team);

}  // namespace voxmill::internal::batch
