#pragma once

#include "io/descriptor.hpp"
#include "io/io.hpp"

// Files and folders in the making. Each joins the commit of its options, which must have one.

namespace voxmill::internal::io {

// Throws if a folder holds anything that would be lost with it, and is not the output's own.
using FolderCheck = void (*)(const std::filesystem::path&);

// Both throw if an output could not be given that name.
void check_file_name(const std::filesystem::path& path, const WriteOptions& options);
void check_folder_name(const std::filesystem::path& path, const WriteOptions& options,
                       FolderCheck check_contents);

// It has no name until it is finished, where the file system allows, so that a killed process
// does not leave it behind.
class OutputFile {
 public:
  // A library that opens the file itself needs a name at once.
  enum class Naming : std::uint8_t { when_finished, at_once };

  OutputFile(std::filesystem::path path, WriteOptions options,
             Naming naming = Naming::when_finished);

  const std::filesystem::path& staging() const { return staging_; }
  std::filesystem::path folder() const { return staging_.parent_path(); }
  void write(Index offset, std::span<const std::byte> bytes) const;
  const Descriptor& descriptor() const { return file_; }
  void finish() const;

 private:
  std::filesystem::path path_;
  WriteOptions options_;
  std::filesystem::path staging_;
  Descriptor file_;
  bool nameless_ = true;
};

class OutputFolder {
 public:
  OutputFolder(std::filesystem::path path, WriteOptions options, FolderCheck check_contents);

  // Where the contents go meanwhile.
  const std::filesystem::path& staging() const { return staging_; }
  void finish() const;

 private:
  std::filesystem::path path_;
  WriteOptions options_;
  FolderCheck check_contents_;
  std::filesystem::path staging_;
};

// Creates or replaces a file within an OutputFolder, and the folders above it.
void write_staged_file(const std::filesystem::path& path, std::span<const std::byte> bytes);

// A small file, such as a table or a report. These options need no commit.
void write_text(const std::filesystem::path& path, std::string_view text,
                const WriteOptions& options);
// Throws if write_text or write_png could not create `path`.
void check_writable(const std::filesystem::path& path, const WriteOptions& options);
// Locks the name for the options' commit, ahead of the work.
void claim_output(const std::filesystem::path& path, const WriteOptions& options);

}  // namespace voxmill::internal::io
