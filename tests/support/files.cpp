#include "support/files.hpp"

#include <cstdlib>
#include <stdexcept>
#include <string>

namespace voxmill::internal::testing {

namespace fs = std::filesystem;

ScratchFolder::ScratchFolder() {
  std::string pattern = fs::temp_directory_path() / "voxmill-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot create " + pattern);
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::optional<fs::path> samples_folder() {
  const char* folder = std::getenv("VOXMILL_SAMPLES");
  if (folder == nullptr || !fs::exists(fs::path(folder) / "manifest.json")) return std::nullopt;
  return folder;
}

}  // namespace voxmill::internal::testing
