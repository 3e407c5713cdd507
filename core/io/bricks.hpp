#pragma once

#include <bit>

#include "io/byte_source.hpp"
#include "io/reader.hpp"

// Volumes that are stored as separate boxes: frames, tiles, chunks or files. A format only says
// where those lie.

namespace voxmill::internal::io {

struct Brick {
  // It may reach beyond the volume.
  Region region;
  // In bytes. The one along c may be negative.
  Index5 strides{};
  // Where the voxel at region.start lies: in `file`, or in what `decode` gives.
  Index offset = 0;
  std::shared_ptr<InputFile> file{};
  // For one that is not stored as it is: fills `plain`, of `decoded_size` bytes, on any thread.
  std::function<void(std::span<std::byte> plain, Scratch& spare)> decode{};
  Index decoded_size = 0;
  std::endian byte_order = std::endian::little;
};

inline constexpr Bytes largest_brick = mebibytes(2048);

// Gives at least the bricks that meet a region. Where there is none, the volume holds 0.
using BrickFinder = std::function<std::vector<Brick>(const Region&)>;

enum class Overlap : std::uint8_t { none, later_on_top };

std::unique_ptr<VolumeReader> open_bricks(FileHeader header, BrickFinder find,
                                          Overlap overlap = Overlap::none);

// A volume whose time points and channels each have a reader, which is opened when it is needed.
std::unique_ptr<VolumeReader> open_stacks(
    FileHeader header, std::function<std::unique_ptr<VolumeReader>(Index t, Index c)> open);

}  // namespace voxmill::internal::io
