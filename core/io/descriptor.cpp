#include "io/descriptor.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/error.hpp"
#include "base/text.hpp"

namespace voxmill::internal::io {

void throw_system_error() {
  const int code = errno;
  const std::string cause = to_lower(std::generic_category().message(code));
  if (code == ENOSPC || code == EDQUOT) {
    throw Error("the disk is full ({}). Free some space, or write to another disk", cause);
  }
  if (code == ENOENT || code == ENAMETOOLONG) throw NoSuchFile("{}", cause);
  if (code == EMFILE) throw Error("{}. Raise 'ulimit -n', or save fewer steps", cause);
  if (code == EFBIG) {
    throw Error("the file is too large for this disk or for this process's file size limit");
  }
  throw Error("{}", cause);
}

Descriptor::Descriptor(const std::filesystem::path& path, int flags)
    : number_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {
  if (number_ < 0) throw_system_error();
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Index Descriptor::read_some(Index offset, std::span<std::byte> bytes) const {
  Index done = 0;
  while (done < std::ssize(bytes)) {
    const ssize_t count = pread(number_, bytes.data() + done, bytes.size() - done, offset + done);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw_system_error();
    if (count > 0) done += count;
  }
  return done;
}

void Descriptor::write(Index offset, std::span<const std::byte> bytes) const {
  for (Index done = 0; done < std::ssize(bytes);) {
    const ssize_t count = pwrite(number_, bytes.data() + done, bytes.size() - done, offset + done);
    if (count < 0 && errno != EINTR) throw_system_error();
    if (count > 0) done += count;
  }
}

void Descriptor::reserve(Index size) const {
  if (fallocate(number_, 0, 0, size) == 0) return;
  if (errno == ENOSPC || errno == EDQUOT || ftruncate(number_, size) != 0) throw_system_error();
}

void Descriptor::flush() const {
  // Some file systems cannot flush a folder.
  if (fsync(number_) != 0 && errno != EINVAL) throw_system_error();
}

Descriptor scratch_file(const std::filesystem::path& folder) {
  std::string name = folder / ".voxmill-scratch-XXXXXX";
  Descriptor file(mkostemp(name.data(), O_CLOEXEC));
  if (file.number() < 0 || unlink(name.c_str()) != 0) throw_system_error();
  return file;
}

}  // namespace voxmill::internal::io
