#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <string>

#include "io/writer.hpp"
#include "support/files.hpp"
#include "support/recording_monitor.hpp"

namespace voxmill::internal::testing {

// Every bit of every voxel is drawn from the seed.
Volume random_volume(const Geometry& geometry, DType dtype, unsigned seed = 1);
bool same_voxels(const Volume& a, const Volume& b);
std::string contents_of(const std::filesystem::path& path);
// The message of the Error that `work` throws, or "no error".
std::string error_of(const std::function<void()>& work);

class FileTest : public ::testing::Test {
 public:
  std::filesystem::path save(const std::string& name, std::string_view bytes) const;
  std::filesystem::path write(const std::string& name, const Volume& volume);
  Volume read(const std::string& name, const ReadOptions& options = {});
  std::string read_error(const std::string& name, const ReadOptions& options = {});
  std::vector<std::string> names_in_folder() const;

  ScratchFolder folder;
  RecordingMonitor monitor;
};

}  // namespace voxmill::internal::testing
