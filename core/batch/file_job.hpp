#pragma once

#include "batch/batch.hpp"

namespace voxmill::internal::batch {

// One file of a batch on its way. As a monitor, it says which file a message is about.
class FileJob final : public Monitor {
 public:
  FileJob(const Batch& of_batch, Index file, Monitor& monitor)
      : batch(of_batch), number(file), paths(of_batch.files.at(file)), monitor_(monitor) {}

  void progress(std::string_view stage, double fraction) override;
  void notice(std::string_view message) override { monitor_.notice(named(message)); }
  void warning(std::string_view message) override { monitor_.warning(named(message)); }
  bool cancelled() const override { return monitor_.cancelled(); }

  // Reads the header, and works out the output's geometry.
  void open();
  // Whether the output is there, intact, from this input and recipe. Throws if another is in the
  // way. The input's checksum is asked for only if it matters.
  bool is_finished(const std::function<std::uint64_t()>& input_checksum);
  std::uint64_t read_checksum();
  void create_output();
  // Writes the record, then lets `publish` give the output its name.
  void conclude(std::uint64_t input_checksum, const std::function<void()>& publish);
  void note_plan(const Plan& plan, Device& device);
  void report();

  const Geometry& input_geometry() const { return source.reader->header().geometry; }
  std::filesystem::path folder() const;

  const Batch& batch;
  const Index number;
  const FilePair& paths;
  Source source;
  Geometry output;
  Index channels = 1;  // that go together
  WriteOptions writing = batch.settings.writing;
  Sink sink;
  Outcome outcome;

 private:
  std::string named(std::string_view message) const;

  Monitor& monitor_;
};

// Whether a team would get through this file sooner than one of its members.
bool is_worth_sharing(const Batch& batch, Index file, Index members);
// All members work on one file, and the leader reports it.
void share_file(const std::shared_ptr<FileJob>& job, Engine& engine, Drain& drain, Team& team);

}  // namespace voxmill::internal::batch
