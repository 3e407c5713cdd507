#include "cli/job_flags.hpp"

#include <malloc.h>
#include "batch/recipe_file.hpp"

namespace voxmill::internal::cli {

JobSettings settings_of(const Call& call) {
  const auto memory = call.flags<MemoryFlags>();
  JobSettings settings{{.replace_nan = call.flags<ReplaceNanFlag>().replace_nan,
                        .memory = memory.limit(),
                        .tiling = memory.tiling},
                       call.flags<ReadFlags>().options(),
                       call.flags<OverwriteFlag>().options(),
                       call.flags<DTypeFlag>().dtype};
  settings.writing.storage = call.flags<StorageFlags>();
  settings.reading.memory = settings.writing.memory = settings.buffer_allowance();
  if (settings.host_memory() < mebibytes(1024)) {
    // By default each thread keeps tens of megabytes that it has freed.
    mallopt(M_MMAP_THRESHOLD, 128 << 10);
    mallopt(M_ARENA_MAX, 2);
  }
  return settings;
}

Record record_of(const Call& call, const Recipe& recipe, const Files& named,
                 const std::filesystem::path& folder) {
  Arguments flags = arguments_for(
      flags_of<DTypeFlag, ReplaceNanFlag, FormatFlag, StorageFlags, ReadFlags>(), call.arguments);
  flags["dtype"] = std::string(name_of(call.flags<DTypeFlag>().dtype.value_or(DType::float32)));
  if (const auto memory = call.flags<MemoryFlags>(); memory.tiling == Tiling::independent) {
    flags["tiling"] = "independent";
    if (const auto limit = memory.limit()) flags["memory"] = memory_text(*limit);
  }
  return {.program = "voxmill " VOXMILL_VERSION,
          .recipe = recipe_text(resolved(recipe), folder),
          .flags = flags,
          .files = fingerprints_of(named, folder, call.terminal)};
}

}  // namespace voxmill::internal::cli
