#pragma once

#include "ops/tiles.hpp"

// Choosing the cores of tiles.

namespace voxmill::internal::exec {

inline double real(Index count) { return static_cast<double>(count); }

// The extents of all that a device has to be given for one tile.
using Loads = std::function<std::vector<Extent>(const Tiles&)>;

// Of tiles that are only their own windows.
inline std::vector<Extent> own_window(const Tiles& tiles) { return {tiles.window()}; }

double voxels_in(const std::vector<Extent>& extents);
// How many voxels are processed for each one that the uncut volume takes.
double overhead(const Tiles& tiles, const Loads& loads);
// At most one tile for each member, with the smallest window.
Tiles split_among(Tiles tiles, Index members);
// Cuts the axis that wastes the least for the memory that it saves; nothing if none saves any.
std::optional<Tiles> cut_further(const Tiles& tiles, const Loads& loads, Extent chunk,
                                 bool whole_chunks);

}  // namespace voxmill::internal::exec
