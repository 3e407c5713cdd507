#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/index.hpp"
#include "batch/mpi/plugin.hpp"

namespace voxmill::internal::batch {

// What started this process as one of several.
struct Launcher {
  // Nothing if none did.
  static std::optional<Launcher> of_this_process();

  // The plugin for its kind of MPI, with the machine's own library. Throws if either is missing.
  const VoxmillMpi& load() const;
  [[noreturn]] void refuse(std::string_view why) const;

  std::string_view name;
  Index size = 0;
  // The kinds that can talk to it, the likeliest first.
  std::vector<std::string_view> kinds;
};

}  // namespace voxmill::internal::batch
