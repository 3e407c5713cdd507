#pragma once

#include <filesystem>

#include "data/host_memory.hpp"

namespace voxmill::internal::data {

// What this process's control groups, of either version, leave of `available`. `root` holds proc
// and sys.
Bytes within_cgroups(Bytes available, const std::filesystem::path& root);

}  // namespace voxmill::internal::data
