#pragma once

#include "batch/batch.hpp"
#include "batch/flags/memory_flags.hpp"
#include "batch/flags/read_flags.hpp"
#include "batch/flags/write_flags.hpp"
#include "cli/command.hpp"

// The flags that `run` and the operations have in common.

namespace voxmill::internal::cli {

inline JobSettings settings_of(const Call& call) {
  const auto memory = call.flags<MemoryFlags>();
  return {{.replace_nan = call.flags<ReplaceNanFlag>().replace_nan,
           .memory = memory.limit(),
           .tiling = memory.tiling},
          call.flags<ReadFlags>().options(),
          call.flags<OverwriteFlag>().options(),
          call.flags<DTypeFlag>().dtype};
}

}  // namespace voxmill::internal::cli
