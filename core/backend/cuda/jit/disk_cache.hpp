#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/size.hpp"

namespace voxmill::internal::backend::jit {

// A folder of compiled kernels. One that cannot be read or written, or a damaged entry, only costs
// a compilation. Any thread or process may use it.
class DiskCache {
 public:
  // voxmill/kernels in $XDG_CACHE_HOME or ~/.cache; empty if there is neither.
  static std::filesystem::path usual_folder();

  DiskCache(std::filesystem::path folder, std::string_view toolchain, Bytes limit = mebibytes(256));

  std::optional<std::string> find(const std::string& source) const;
  // Past the limit, it removes the entries that have gone unused the longest.
  void add(const std::string& source, const std::string& code) const;

  // Sources can wait here for another process to compile them. `wish` says whether that worked, and
  // `wishes` gives the newest few, and forgets the rest.
  bool wish(const std::string& source) const;
  std::vector<std::string> wishes() const;
  // Says whether it was still wished for.
  bool forget_wish(const std::string& source) const;
  // Whoever compiles them holds a lock on it.
  std::filesystem::path wish_folder() const;

 private:
  std::filesystem::path entry_for(const std::string& source) const;
  std::filesystem::path wish_for(const std::string& source) const;
  void prune() const;

  std::filesystem::path folder_;
  std::uint64_t toolchain_;
  Bytes limit_;
};

}  // namespace voxmill::internal::backend::jit
