#include "io/output_file.hpp"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "base/text.hpp"
#include "io/errors.hpp"

namespace voxmill::internal::io {
namespace {

namespace fs = std::filesystem;

// Follows links, so that output goes where they point and they stay links.
fs::path resolved(const fs::path& path) {
  const fs::path full = fs::weakly_canonical(fs::absolute(path));
  return full.has_filename() ? full : full.parent_path();
}

[[noreturn]] void throw_exists() {
  throw Error("it already exists. Add --overwrite to replace it, or choose another name");
}

// Returns whether something bears the name.
bool check_place(const fs::path& path, const WriteOptions& options) {
  const fs::path folder = path.parent_path();
  if (!fs::is_directory(folder)) throw Error("the folder '{}' does not exist", folder.native());
  const bool exists = fs::exists(fs::symlink_status(path));
  if (exists && !options.overwrite) throw_exists();
  if (access(folder.c_str(), W_OK | X_OK) != 0) throw_system_error();
  if (exists && access(path.c_str(), W_OK) != 0 && errno != ENOENT) throw_system_error();
  return exists;
}

void check_naming(int result) {
  if (result == 0) return;
  if (errno == EEXIST || errno == ENOTEMPTY) throw_exists();
  throw_system_error();
}

int rename_with(const fs::path& from, const fs::path& to, unsigned flags) {
  return renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), flags);
}

bool unsupported(int result) {
  return result != 0 &&
         (errno == EINVAL || errno == ENOSYS || errno == EOPNOTSUPP || errno == EPERM);
}

// Network file systems lack the first way, and some of them the second, which suits no folder.
void rename_without_replacing(const fs::path& from, const fs::path& to) {
  int result = rename_with(from, to, RENAME_NOREPLACE);
  if (unsupported(result)) result = link(from.c_str(), to.c_str());
  if (unsupported(result)) {
    if (fs::exists(fs::symlink_status(to))) throw_exists();
    result = std::rename(from.c_str(), to.c_str());
  }
  check_naming(result);
}

void flush_folder_of(const fs::path& path) {
  // A drop folder can be written to but not opened.
  const Descriptor folder(open(path.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder.number() >= 0) folder.flush();
}

std::string name_in_proc(const Descriptor& file) {
  return fmt::format("/proc/self/fd/{}", file.number());
}

}  // namespace

void check_file_name(const fs::path& path, const WriteOptions& options) {
  if (!path.has_filename() || (fs::exists(path) && !fs::is_regular_file(path))) {
    throw Error("it is a folder or a device; give the name of a file");
  }
  check_place(resolved(path), options);
}

void check_folder_name(const fs::path& path, const WriteOptions& options,
                       std::string_view markers) {
  if (!check_place(resolved(path), options)) return;
  const auto marks = [&](std::string_view marker) { return fs::exists(path / marker); };
  if (!fs::is_directory(path) ||
      !(fs::is_empty(path) || std::ranges::any_of(words_of(markers), marks))) {
    throw Error("what bears that name is not of this format, so it is kept; choose another name");
  }
}

TemporaryName::TemporaryName(const fs::path& output) {
  std::uint64_t random = 0;
  if (getrandom(&random, sizeof random, 0) < 0) throw_system_error();
  path_ = output.parent_path() / fmt::format(".voxmill-{:016x}.partial", random);
}

TemporaryName::~TemporaryName() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

OutputFile::OutputFile(const fs::path& path, const WriteOptions& options)
    : path_(resolved(path)), options_(options), temporary_(path_) {
  check_file_name(path, options);
  file_ = Descriptor(open(path_.parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666));
  if (file_.number() < 0 || access(name_in_proc(file_).c_str(), F_OK) != 0) {
    file_ = Descriptor(temporary_.path(), O_CREAT | O_EXCL | O_RDWR);
    nameless_ = false;
  }
  // A private file stays private when it is replaced.
  struct stat old{};
  if (stat(path_.c_str(), &old) == 0) fchmod(file_.number(), old.st_mode & 0777);
}

void OutputFile::reserve(Index size) const {
  if (fallocate(file_.number(), 0, 0, size) == 0) return;
  if (errno == ENOSPC || errno == EDQUOT || ftruncate(file_.number(), size) != 0) {
    throw_system_error();
  }
}

void OutputFile::write(Index offset, std::span<const std::byte> bytes) const {
  file_.write(offset, bytes);
  // Starting the disk now shortens the final flush, which cannot be cancelled.
  if (bytes.size() >= std::size_t{1} << 18) {
    sync_file_range(file_.number(), offset, std::ssize(bytes), SYNC_FILE_RANGE_WRITE);
  }
}

void OutputFile::publish() const {
  file_.flush();
  if (nameless_) {
    const fs::path& name = options_.overwrite ? temporary_.path() : path_;
    check_naming(
        linkat(AT_FDCWD, name_in_proc(file_).c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW));
  }
  if (options_.overwrite) {
    check_naming(std::rename(temporary_.path().c_str(), path_.c_str()));
  } else if (!nameless_) {
    rename_without_replacing(temporary_.path(), path_);
  }
  flush_folder_of(path_);
}

OutputFolder::OutputFolder(const fs::path& path, const WriteOptions& options,
                           std::string_view markers)
    : path_(resolved(path)), options_(options), markers_(markers), temporary_(path_) {
  check_folder_name(path_, options, markers);
  if (mkdir(staging().c_str(), 0777) != 0) throw_system_error();
}

void OutputFolder::publish() const {
  for (const auto& entry : fs::recursive_directory_iterator(staging())) {
    Descriptor(entry.path(), O_RDONLY).flush();
  }
  Descriptor(staging(), O_RDONLY).flush();
  check_folder_name(path_, options_, markers_);
  const TemporaryName old(path_);
  if (!options_.overwrite || !fs::exists(path_)) {
    rename_without_replacing(staging(), path_);
  } else if (rename_with(staging(), path_, RENAME_EXCHANGE) != 0) {
    fs::rename(path_, old.path());
    if (std::rename(staging().c_str(), path_.c_str()) != 0) {
      fs::rename(old.path(), path_);
      throw_system_error();
    }
  }
  flush_folder_of(path_);
}

void write_staged_file(const fs::path& path, std::span<const std::byte> bytes) {
  fs::create_directories(path.parent_path());
  const Descriptor file(path, O_CREAT | O_TRUNC | O_WRONLY);
  file.write(0, bytes);
  sync_file_range(file.number(), 0, 0, SYNC_FILE_RANGE_WRITE);
}

void write_text(const fs::path& path, std::string_view text, const WriteOptions& options) {
  naming_errors("write", path, [&] {
    OutputFile file(path, options);
    file.write(0, std::as_bytes(std::span(text)));
    file.publish();
  });
}

void check_writable(const fs::path& path, const WriteOptions& options) {
  naming_errors("write", path, [&] { check_file_name(path, options); });
}

}  // namespace voxmill::internal::io
