#include "io/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "io/commit/commit.hpp"
#include "io/commit/spared.hpp"
#include "io/commit/swap.hpp"
#include "io/errors.hpp"
#include "io/names.hpp"

namespace voxmill::internal::io {
namespace {

namespace fs = std::filesystem;

void check_folder_of(const fs::path& place) {
  const fs::path folder = place.parent_path();
  if (!fs::is_directory(folder)) throw Error("the folder '{}' does not exist", folder.native());
}

// Returns whether something bears the name.
bool check_place(const fs::path& path, const WriteOptions& options) {
  const fs::path place = real_place(path);
  check_folder_of(place);
  const bool exists = SideNames::of_link(place) ? fs::exists(place) : is_taken(place);
  if (exists && options.spared && options.spared->contains(place)) {
    throw Error("this job reads {}, so it is kept even with --overwrite. Choose another name",
                fs::is_directory(place) ? "what is in it" : "it");
  }
  if (exists && !options.overwrite) throw_exists();
  if (access(place.parent_path().c_str(), W_OK | X_OK) != 0) throw_system_error();
  if (exists && access(place.c_str(), W_OK) != 0 && errno != ENOENT) throw_system_error();
  return exists;
}

fs::path claimed(const fs::path& path, const WriteOptions& options) {
  check_folder_of(real_place(path));
  return options.commit->claim(path);
}

// For what the commit keeps, which must not keep the commit alive.
WriteOptions without_commit(const WriteOptions& options) {
  return {options.overwrite, options.spared};
}

std::string name_in_proc(const Descriptor& file) {
  return fmt::format("/proc/self/fd/{}", file.number());
}

}  // namespace

void check_file_name(const fs::path& path, const WriteOptions& options) {
  if (!path.has_filename() || (fs::exists(path) && !fs::is_regular_file(path))) {
    throw Error("it is a folder or a device; give the name of a file");
  }
  check_place(path, options);
}

void check_folder_name(const fs::path& path, const WriteOptions& options,
                       FolderCheck check_contents) {
  if (check_place(path, options) && !(fs::is_directory(path) && fs::is_empty(path)))
    check_contents(path);
}

OutputFile::OutputFile(fs::path path, WriteOptions options, Naming naming)
    : path_(std::move(path)), options_(std::move(options)) {
  check_file_name(path_, options_);
  staging_ = claimed(path_, options_);
  if (naming == Naming::when_finished)
    file_ = Descriptor(open(staging_.parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666));
  if (file_.number() < 0 || access(name_in_proc(file_).c_str(), F_OK) != 0) {
    file_ = Descriptor(staging_, O_CREAT | O_EXCL | O_RDWR);
    nameless_ = false;
  }
  // A private file stays private when it is replaced.
  struct stat old{};
  if (stat(path_.c_str(), &old) == 0) fchmod(file_.number(), old.st_mode & 0777);
}

void OutputFile::write(Index offset, std::span<const std::byte> bytes) const {
  file_.write(offset, bytes);
  // Starting the disk now shortens the final flush, which cannot be cancelled.
  if (bytes.size() >= std::size_t{1} << 18) {
    sync_file_range(file_.number(), offset, std::ssize(bytes), SYNC_FILE_RANGE_WRITE);
  }
}

void OutputFile::finish() const {
  file_.flush();
  if (nameless_ && linkat(AT_FDCWD, name_in_proc(file_).c_str(), AT_FDCWD, staging_.c_str(),
                          AT_SYMLINK_FOLLOW) != 0)
    throw_system_error();
  options_.commit->add(path_, options_.overwrite,
                       std::bind_front(check_file_name, path_, without_commit(options_)));
}

OutputFolder::OutputFolder(fs::path path, WriteOptions options, FolderCheck check_contents)
    : path_(std::move(path)), options_(std::move(options)), check_contents_(check_contents) {
  check_folder_name(path_, options_, check_contents_);
  staging_ = claimed(path_, options_);
  fs::remove_all(staging_);
  if (mkdir(staging_.c_str(), 0777) != 0) throw_system_error();
}

void OutputFolder::finish() const {
  for (const auto& entry : fs::recursive_directory_iterator(staging_)) {
    Descriptor(entry.path(), O_RDONLY).flush();
  }
  Descriptor(staging_, O_RDONLY).flush();
  options_.commit->add(
      path_, options_.overwrite,
      std::bind_front(check_folder_name, path_, without_commit(options_), check_contents_));
}

void write_staged_file(const fs::path& path, std::span<const std::byte> bytes) {
  fs::create_directories(path.parent_path());
  const Descriptor file(path, O_CREAT | O_TRUNC | O_WRONLY);
  file.write(0, bytes);
  sync_file_range(file.number(), 0, 0, SYNC_FILE_RANGE_WRITE);
}

void write_text(const fs::path& path, std::string_view text, const WriteOptions& options) {
  committing(options, [&](const WriteOptions& joined) {
    naming_errors("write", path, [&] {
      const OutputFile file(path, joined);
      file.write(0, std::as_bytes(std::span(text)));
      file.finish();
    });
  });
}

void check_writable(const fs::path& path, const WriteOptions& options) {
  naming_errors("write", path, [&] { check_file_name(path, options); });
}

void claim_output(const fs::path& path, const WriteOptions& options) {
  naming_errors("write", path, [&] { claimed(path, options); });
}

}  // namespace voxmill::internal::io
