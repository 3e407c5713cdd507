#pragma once

#include "batch/batch.hpp"
#include "cli/terminal.hpp"

namespace voxmill::internal::cli {

// What became of each file of a run. Every member of a team keeps one, and the leader joins them.
class RunReport {
 public:
  RunReport(const std::vector<FileSet>& files, Terminal& terminal)
      : files_(files), terminal_(terminal) {}

  // Throws unless the path is free, holds an earlier report, or may be overwritten.
  static void check(const std::filesystem::path& path, const WriteOptions& options);

  // Tells the user of a failure at once.
  void add(Index file, const Outcome& outcome);
  // All members call it. The leader writes the file, if there is one, and gets the count of
  // failures; the others get 0.
  Index conclude(Team& team, const std::optional<std::string>& path, double seconds);
  // After that, and for the leader: the files whose results are there.
  const std::vector<const FileSet*>& finished() const { return finished_; }

 private:
  const std::vector<FileSet>& files_;
  Terminal& terminal_;
  // A line of JSON for each file: its number, and what became of it.
  std::string lines_;
  std::vector<const FileSet*> finished_;
};

// The message of a failure, which names `file`.
std::string failure_text(const std::exception_ptr& failure, const std::filesystem::path& file);

}  // namespace voxmill::internal::cli
