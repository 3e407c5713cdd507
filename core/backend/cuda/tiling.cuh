#pragma once

#include "base/index.hpp"
#include "data/extent.hpp"

namespace voxmill::internal::backend::cuda {

inline constexpr int warp = 32;

// Divides numbers below 2^31 by a multiplication. Dividing would be much of a light kernel's work.
class Divisor {
 public:
  explicit Divisor(Index value)
      : value_(static_cast<unsigned>(value)),
        inverse_((1ULL << 63) / (value_ > 0 ? value_ : 1) + 1) {}

  __device__ unsigned quotient(unsigned number) const {
    return static_cast<unsigned>(__umul64hi(number << 1, inverse_));
  }
  __device__ unsigned remainder(unsigned number) const {
    return number - quotient(number) * value_;
  }

 private:
  unsigned value_;
  unsigned long long inverse_;
};

// Covers a volume with one block per tile, on a 1D grid, which unlike y and z has no 65535 limit.
struct Tiling {
  Extent tile;
  Divisor across;
  Divisor down;
  unsigned blocks;
  // Of this launch, where it is one of several.
  unsigned first_block = 0;

  Tiling(Extent extent, Extent tile_size)
      : tile(tile_size),
        across(divide_up(extent.x, tile.x)),
        down(divide_up(extent.y, tile.y)),
        blocks(static_cast<unsigned>(divide_up(extent.z, tile.z) * divide_up(extent.y, tile.y) *
                                     divide_up(extent.x, tile.x))) {}

  Tiling from(unsigned block) const {
    Tiling part = *this;
    part.first_block = block;
    return part;
  }

  __device__ Point corner(unsigned block) const {
    block += first_block;
    const unsigned row = across.quotient(block);
    return {down.quotient(row) * tile.z, down.remainder(row) * tile.y,
            across.remainder(block) * tile.x};
  }
};

}  // namespace voxmill::internal::backend::cuda
