#pragma once

#include <filesystem>
#include <optional>

#include "support/layers.hpp"

namespace voxmill::internal::testing {

// A new folder that is removed with the object.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

// The folder of real files that VOXMILL_SAMPLES names, if it exists.
std::optional<std::filesystem::path> samples_folder();

}  // namespace voxmill::internal::testing
