#pragma once

#include <set>

#include "io/reader.hpp"

namespace voxmill::internal::io {

// What a job reads, which even --overwrite does not replace. Files are told by what they are, so
// that no link, mount or spelling hides one.
class Spared {
 public:
  explicit Spared(std::shared_ptr<const Spared> others = nullptr) : others_(std::move(others)) {}

  // With every folder that holds it.
  void add(const std::filesystem::path& path);
  // All of a volume's files, unless `result` names that very volume, to work on it in place.
  void add_input(const FileHeader& input, const std::filesystem::path& result);
  bool contains(const std::filesystem::path& path) const;

 private:
  using Identity = std::pair<std::uint64_t, std::uint64_t>;

  static std::optional<Identity> identity_of(const std::filesystem::path& path);

  std::shared_ptr<const Spared> others_;
  std::set<Identity> identities_;
  std::set<std::filesystem::path> folders_;
};

}  // namespace voxmill::internal::io
