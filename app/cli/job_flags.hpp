#pragma once

#include "cli/command.hpp"
#include "batch/batch.hpp"
#include "batch/flags/memory_flags.hpp"
#include "batch/flags/read_flags.hpp"
#include "batch/flags/write_flags.hpp"

// The flags that `run` and the operations have in common.

namespace voxmill::internal::cli {

inline std::vector<Parameter> job_flags(std::vector<Parameter> first) {
  return flags_of<DTypeFlag, OverwriteFlag, ReplaceNanFlag, MemoryFlags, ReadFlags>(
      std::move(first));
}

inline JobSettings settings_of(const Call& call) {
  const auto memory = call.flags<MemoryFlags>();
  return {.reading = call.flags<ReadFlags>().options(),
          .writing = call.flags<OverwriteFlag>().options(),
          .processing = {.dtype = call.flags<DTypeFlag>().dtype,
                         .replace_nan = call.flags<ReplaceNanFlag>().replace_nan},
          .memory = memory.limit(),
          .tiling = memory.tiling};
}

}  // namespace voxmill::internal::cli
