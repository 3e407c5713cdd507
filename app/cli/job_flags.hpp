#pragma once

#include "batch/batch.hpp"
#include "batch/flags/memory_flags.hpp"
#include "batch/flags/read_flags.hpp"
#include "batch/flags/write_flags.hpp"
#include "cli/command.hpp"

// The flags that `run` and the operations have in common.

namespace voxmill::internal::cli {

struct FormatFlag {
  std::optional<std::string> format;

  void parameters(auto& visit) {
    visit("format", format, "The results' extension, such as ome.zarr", otherwise("each input's"));
  }
};

JobSettings settings_of(const Call& call);
// All of a record that is the same for every file, for results in `folder`.
Record record_of(const Call& call, const Recipe& recipe, const Files& named,
                 const std::filesystem::path& folder);

}  // namespace voxmill::internal::cli
