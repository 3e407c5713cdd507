#include "io/commit/lock.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <thread>

#include "base/error.hpp"

namespace voxmill::internal::io {

Lock::Lock(std::filesystem::path path) : path_(std::move(path)) {
  using namespace std::chrono_literals;
  // Long enough for a small file to be written, or for a killed process to go.
  const auto deadline = std::chrono::steady_clock::now() + 800ms;
  while (!take()) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw Error("another run is writing it. Wait for that to end, or choose another name{}",
                  has_locks_ ? "" : fmt::format(". If none is, delete '{}'", path_.native()));
    }
    std::this_thread::sleep_for(5ms);
  }
}

Lock::~Lock() { unlink(path_.c_str()); }

bool Lock::take() {
  constexpr int flags = O_RDWR | O_CLOEXEC | O_NOFOLLOW;
  file_ = Descriptor(open(path_.c_str(), flags | O_CREAT | O_EXCL, 0666));
  const bool created = file_.number() >= 0;
  if (created) {
    // In a shared folder, the next run may be someone else's.
    fchmod(file_.number(), 0666);
  } else {
    if (errno != EEXIST) throw_system_error();
    file_ = Descriptor(open(path_.c_str(), flags));
    if (file_.number() < 0 && errno == ENOENT) return false;
    if (file_.number() < 0) throw_system_error();
  }
  struct flock whole{};
  whole.l_type = F_WRLCK;
  if (fcntl(file_.number(), F_OFD_SETLK, &whole) != 0) {
    // Where a file system has no locks, having made the file is the lock.
    has_locks_ = errno == EAGAIN || errno == EACCES;
    return !has_locks_ && created;
  }
  // Its last holder may have removed this file since it was opened.
  struct stat held{};
  struct stat named{};
  return fstat(file_.number(), &held) == 0 && stat(path_.c_str(), &named) == 0 &&
         held.st_ino == named.st_ino;
}

}  // namespace voxmill::internal::io
