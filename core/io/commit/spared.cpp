#include "io/commit/spared.hpp"

#include <sys/stat.h>

namespace voxmill::internal::io {

namespace fs = std::filesystem;

std::optional<Spared::Identity> Spared::identity_of(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return Identity(status.st_dev, status.st_ino);
}

void Spared::add(const fs::path& path) {
  std::error_code missing;
  const fs::path real = fs::canonical(path, missing);
  if (const auto identity = identity_of(real)) identities_.insert(*identity);
  for (fs::path folder = real.parent_path(); folders_.insert(folder).second;
       folder = folder.parent_path()) {
    if (const auto identity = identity_of(folder)) identities_.insert(*identity);
  }
}

void Spared::add_input(const FileHeader& input, const fs::path& result) {
  if (input.files.empty()) return;
  // A file of several images would lose the others.
  if (input.series == 1 && identity_of(input.files.front()) == identity_of(result)) return;
  for (const fs::path& file : input.files) add(file);
}

bool Spared::contains(const fs::path& path) const {
  const auto identity = identity_of(path);
  for (const Spared* set = this; set != nullptr && identity; set = set->others_.get()) {
    if (set->identities_.contains(*identity)) return true;
  }
  return false;
}

}  // namespace voxmill::internal::io
