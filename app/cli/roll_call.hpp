#pragma once

#include "batch/batch.hpp"

// What the ranks of a launcher make sure of before they start. Each throws in all of them.

namespace voxmill::internal::cli {

// That they have one recipe, the same `flags` and files, and see the same inputs.
void agree_on_job(Team& team, const Batch& batch, const std::string& flags);
// That a file which the leader makes in `folder` shows to all.
void check_shared_folder(Team& team, const std::filesystem::path& folder);

}  // namespace voxmill::internal::cli
