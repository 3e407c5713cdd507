#pragma once

#include "io/descriptor.hpp"

namespace voxmill::internal::io {

// Keeps other threads, processes and machines from one output. The system lets go of it when its
// process dies, and its file is removed with it otherwise.
class Lock {
 public:
  // Waits a moment for its holder, and then throws.
  explicit Lock(std::filesystem::path path);
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock();

 private:
  bool take();

  std::filesystem::path path_;
  Descriptor file_;
  bool has_locks_ = true;
};

}  // namespace voxmill::internal::io
