#include "exec/cutting.hpp"

#include <algorithm>
#include <cmath>

namespace voxmill::internal::exec {
namespace {

// The next smaller core along an axis that makes the loads smaller.
std::optional<Tiles> cut_along(int axis, Tiles tiles, const Loads& loads, Index chunk) {
  const double size = voxels_in(loads(tiles));
  Index& core = tiles.core[axis];
  for (Index count = tiles.counts()[axis]; core > 1;) {
    count += 1 + count / 8;
    const Index even = divide_up(tiles.volume[axis], count);
    core = std::min(core, core > chunk ? round_up(even, chunk) : even);
    if (voxels_in(loads(tiles)) < size) return tiles;
  }
  return std::nullopt;
}

// A break in a row or a plane costs a file about as much as this many voxels or rows.
double work_of(const Tiles& tiles, const Loads& loads) {
  double work = 0;
  for (const Extent& load : loads(tiles))
    work += real(load.z) * real(load.y + 4) * real(load.x + 512);
  return work * real(tiles.count());
}

}  // namespace

double voxels_in(const std::vector<Extent>& extents) {
  double voxels = 0;
  for (const Extent& extent : extents) voxels += real(extent.z) * real(extent.y) * real(extent.x);
  return voxels;
}

double overhead(const Tiles& tiles, const Loads& loads) {
  Tiles uncut = tiles;
  uncut.core = tiles.volume;
  return real(tiles.count()) * voxels_in(loads(tiles)) / voxels_in(loads(uncut));
}

Tiles split_among(Tiles tiles, Index members) {
  // Short rows are slower.
  const auto work = [](Extent window) { return voxels_in({{window.z, window.y, window.x + 16}}); };
  const Extent volume = tiles.volume;
  Tiles best = tiles;
  for (Index z = std::min(members, volume.z); z > 0; --z) {
    for (Index y = std::min(members / z, volume.y); y > 0; --y) {
      tiles.core = {divide_up(volume.z, z), divide_up(volume.y, y),
                    divide_up(volume.x, members / z / y)};
      if (work(tiles.window()) < work(best.window())) best = tiles;
    }
  }
  return best;
}

std::optional<Tiles> cut_further(const Tiles& tiles, const Loads& loads, Extent chunk,
                                 bool whole_chunks) {
  std::optional<Tiles> best;
  double least = INFINITY;
  for (int axis = 0; axis < 3; ++axis) {
    const auto cut = cut_along(axis, tiles, loads, chunk[axis]);
    const bool splits_chunks = cut && cut->core[axis] < chunk[axis];
    if (!cut || (whole_chunks && splits_chunks)) continue;
    const double waste = std::log(work_of(*cut, loads) / work_of(tiles, loads)) /
                             std::log(voxels_in(loads(tiles)) / voxels_in(loads(*cut))) +
                         (splits_chunks ? 1 : 0);
    // Of equal cuts the first is taken, whatever the rounding.
    if (waste < least - 1e-12) {
      least = waste;
      best = cut;
    }
  }
  return best;
}

}  // namespace voxmill::internal::exec
