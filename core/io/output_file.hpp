#pragma once

#include "io/descriptor.hpp"
#include "io/io.hpp"

namespace voxmill::internal::io {

// Throws if OutputFile could not publish a file there.
void check_file_name(const std::filesystem::path& path, const WriteOptions& options);
// The same for OutputFolder. Only an empty folder, or one that holds one of `markers` (separated
// by spaces), is ever replaced.
void check_folder_name(const std::filesystem::path& path, const WriteOptions& options,
                       std::string_view markers);

// A hidden name beside an output. Whatever bears it is removed with this object.
class TemporaryName {
 public:
  explicit TemporaryName(const std::filesystem::path& output);
  TemporaryName(const TemporaryName&) = delete;
  TemporaryName& operator=(const TemporaryName&) = delete;
  ~TemporaryName();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// A file that gets its name once it is complete and on the disk. Until then it has none, where
// the file system allows, so that even a killed process leaves nothing.
class OutputFile {
 public:
  OutputFile(const std::filesystem::path& path, const WriteOptions& options);

  // Sets the size, and finds out now whether the disk has room.
  void reserve(Index size) const;
  void write(Index offset, std::span<const std::byte> bytes) const;
  const Descriptor& descriptor() const { return file_; }
  void publish() const;

 private:
  std::filesystem::path path_;
  WriteOptions options_;
  TemporaryName temporary_;
  Descriptor file_;
  bool nameless_ = true;
};

// A folder that gets its name once it is complete and on the disk.
class OutputFolder {
 public:
  OutputFolder(const std::filesystem::path& path, const WriteOptions& options,
               std::string_view markers);

  // Where the contents go meanwhile.
  const std::filesystem::path& staging() const { return temporary_.path(); }
  void publish() const;

 private:
  std::filesystem::path path_;
  WriteOptions options_;
  std::string_view markers_;
  TemporaryName temporary_;
};

// Creates or replaces a file within an OutputFolder, and the folders above it.
void write_staged_file(const std::filesystem::path& path, std::span<const std::byte> bytes);

// A small file, such as a table or a report, which appears only when it is complete.
void write_text(const std::filesystem::path& path, std::string_view text,
                const WriteOptions& options);
// Throws if write_text or write_png could not create `path`.
void check_writable(const std::filesystem::path& path, const WriteOptions& options);

}  // namespace voxmill::internal::io
