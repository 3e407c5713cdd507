#pragma once

#include <filesystem>

#include "data/table.hpp"

namespace voxmill::internal::io {

// The positions in a CSV file, as the columns world_z, world_y and world_x if it has those, and
// else as z, y and x; and its time_point, if it has one. Without z they lie at 0.
Table read_point_table(const std::filesystem::path& path);

}  // namespace voxmill::internal::io
