#pragma once

#include <string>
#include <vector>

#include "base/monitor.hpp"
#include "support/layers.hpp"

namespace voxmill::internal::testing {

struct RecordingMonitor : Monitor {
  std::vector<std::string> notices;
  std::vector<std::string> warnings;

  void notice(std::string_view message) override { notices.emplace_back(message); }
  void warning(std::string_view message) override { warnings.emplace_back(message); }
};

}  // namespace voxmill::internal::testing
