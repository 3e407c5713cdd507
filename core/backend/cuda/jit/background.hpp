#pragma once

#include <future>
#include <span>
#include <string_view>

#include "backend/cuda/jit/disk_cache.hpp"

// Kernels that no one waits for are compiled into the disk cache by a process of their own. A short
// job then ends without them, and a later one finds them ready.
namespace voxmill::internal::backend::jit {

class BackgroundCompiler {
 public:
  // The first argument with which `voxmill` is that process.
  static constexpr std::string_view command = "--compile-wished-kernels";

  explicit BackgroundCompiler(int architecture) : architecture_(architecture) {}

  // False if the cache cannot be written, or there is no `voxmill` beside this code to start.
  bool take(const std::string& source, const DiskCache& cache);

  // The whole of that process, given the arguments after `command`. Returns its exit status.
  static int serve(std::span<char*> arguments);

 private:
  int architecture_;
  // Whether the latest process came as far as leaving its parent.
  std::shared_future<bool> started_;
};

}  // namespace voxmill::internal::backend::jit
