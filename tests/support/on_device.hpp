#pragma once

#include <gtest/gtest.h>

#include "backend/devices.hpp"
#include "exec/settings.hpp"
#include "reference/grid.hpp"
#include "support/recording_monitor.hpp"

namespace voxmill::internal::testing {

using reference::Grid;
using reference::Grids;

// One channel per grid, as float32. The shape in `geometry` is filled in.
VolumeArgument volume_of(const Grids& channels, Geometry geometry = {});
// One grid per time point and channel.
Grids grids_of(const Volume& volume);

// A fixture with a device whose new buffers are full of NaN.
class DeviceTest : public ::testing::Test {
 protected:
  // `name` is one of device_names(). Skips the test, saying why, if there is no such device.
  void open(const std::string& name, DeviceOptions options = {});
  void TearDown() override;

  Device& device() { return *device_; }
  Volume run(std::string_view operation, const Volume& input, const Arguments& arguments);
  // For one channel in and out.
  Grid run(std::string_view operation, const Grid& input, const Arguments& arguments,
           const Geometry& geometry = {});
  // The message of the Error that the call throws; empty if it throws none.
  std::string error_of(std::string_view operation, const Volume& input, const Arguments& arguments);

  RecordingMonitor monitor;
  Settings settings;

 private:
  std::unique_ptr<Device> device_;
};

const std::vector<std::string>& device_names();

// Derive a suite from this, and name it with VOXMILL_ON_EVERY_DEVICE.
class OnEveryDevice : public DeviceTest, public ::testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override { open(GetParam()); }
};

#define VOXMILL_ON_EVERY_DEVICE(Suite)                                   \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::ValuesIn(device_names()), \
                           [](const auto& test) { return test.param; })

}  // namespace voxmill::internal::testing
