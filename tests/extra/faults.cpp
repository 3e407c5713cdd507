// Loaded with LD_PRELOAD, it counts the calls that change a file system.
//
//   FAULT_KILL_AT=N   kills the process just before the Nth
//   FAULT_FAIL_AT=N   fails the Nth with an I/O error
//   FAULT_LACKS=...   of renameat2, symlink, link, tmpfile and locks, those that the disk is to
//   lack
//
// Where a fault is made, it says so on standard error.

#include <dlfcn.h>
#include <linux/fcntl.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>

namespace {

std::atomic<long> calls = 0;

// The C library's own headers would declare these with other types.
long call_next(const char* name, long a, long b = 0, long c = 0, long d = 0, long e = 0) {
  return reinterpret_cast<long (*)(long, long, long, long, long)>(dlsym(RTLD_NEXT, name))(a, b, c,
                                                                                          d, e);
}

bool is_at(const char* variable, long count) {
  const char* value = std::getenv(variable);
  return value != nullptr && std::strtol(value, nullptr, 10) == count;
}

bool lacks(const char* feature) {
  const char* list = std::getenv("FAULT_LACKS");
  const char* found = list != nullptr ? std::strstr(list, feature) : nullptr;
  while (found != nullptr && found != list && found[-1] != ' ')
    found = std::strstr(found + 1, feature);
  if (found != nullptr) errno = EOPNOTSUPP;
  return found != nullptr;
}

bool fails() {
  const long count = ++calls;
  const bool kills = is_at("FAULT_KILL_AT", count);
  if (!kills && !is_at("FAULT_FAIL_AT", count)) return false;
  call_next("write", 2, reinterpret_cast<long>("fault\n"), 6);
  if (kills) call_next("raise", 9);
  errno = EIO;
  return true;
}

bool opening_fails(long flags) {
  if ((flags & O_TMPFILE) == O_TMPFILE && lacks("tmpfile")) return true;
  return (flags & O_ACCMODE) != O_RDONLY && fails();
}

}  // namespace

#define INTERCEPT(name, is_refused)                                                       \
  extern "C" [[gnu::visibility("default")]] long intercept_##name(long, long, long, long, \
                                                                  long) __asm__(#name);   \
  long intercept_##name(long a, long b, long c, long d, long e) {                         \
    return (is_refused) ? -1 : call_next(#name, a, b, c, d, e);                           \
  }

INTERCEPT(open, opening_fails(b))
INTERCEPT(fcntl, static_cast<int>(b) == F_OFD_SETLK && (lacks("locks") || fails()))
INTERCEPT(fcntl64, static_cast<int>(b) == F_OFD_SETLK && (lacks("locks") || fails()))
INTERCEPT(pwrite, fails())
INTERCEPT(fallocate, fails())
INTERCEPT(ftruncate, fails())
INTERCEPT(fsync, fails())
INTERCEPT(syncfs, fails())
INTERCEPT(mkdir, fails())
INTERCEPT(rename, fails())
INTERCEPT(renameat2, lacks("renameat2") || fails())
INTERCEPT(link, lacks("link") || fails())
INTERCEPT(linkat, fails())
INTERCEPT(symlink, lacks("symlink") || fails())
INTERCEPT(remove, fails())
INTERCEPT(unlink, fails())
INTERCEPT(unlinkat, fails())
INTERCEPT(rmdir, fails())
