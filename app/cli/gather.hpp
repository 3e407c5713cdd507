#pragma once

#include "batch/batch.hpp"

namespace voxmill::internal::cli {

// Joins the tables that a batch has written for each of its files, with a column for the file. It
// reads them back, so those of earlier runs and of other ranks count too.
class GatheredTables {
 public:
  // The recipe's last table goes to `path`, and any others beside it. Throws if it saves none as
  // CSV.
  GatheredTables(const std::filesystem::path& path, const Program& program,
                 const FileSet& any_file);

  std::vector<std::filesystem::path> paths() const;
  // Replaces an older table only if that loses none of its rows, or `options` allow it.
  void write(const std::vector<const FileSet*>& files, const WriteOptions& options) const;

 private:
  // By the number of their destination.
  std::map<std::size_t, std::filesystem::path> paths_;
};

}  // namespace voxmill::internal::cli
