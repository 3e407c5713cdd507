#pragma once

#include "base/index.hpp"
#include "data/extent.hpp"

namespace voxmill::internal::backend::cuda {

// Covers a volume with one block per tile, on a 1D grid, which unlike y and z has no 65535 limit.
struct Tiling {
  Extent tile;
  unsigned across;
  unsigned down;
  unsigned blocks;

  Tiling(Extent extent, Extent tile_size)
      : tile(tile_size),
        across(static_cast<unsigned>(divide_up(extent.x, tile.x))),
        down(static_cast<unsigned>(divide_up(extent.y, tile.y))),
        blocks(across * down * static_cast<unsigned>(divide_up(extent.z, tile.z))) {}

  __device__ Point corner(unsigned block) const {
    return {block / (across * down) * tile.z, block / across % down * tile.y,
            block % across * tile.x};
  }
};

}  // namespace voxmill::internal::backend::cuda
