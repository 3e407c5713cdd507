#pragma once

#include <map>

#include "io/bricks.hpp"

// A CZI file is a row of segments. One lists the subblocks, which hold the pixels.

namespace voxmill::internal::io {

struct CziPixelType {
  std::int32_t code;
  DType dtype;
  Index samples = 1;
};

struct CziSubblock {
  Index position;
  CziPixelType type;
  std::int32_t compression;
  // In the file's own coordinates, with one step along c for each channel, whatever its samples.
  Region region;
  AxisOrder order;
  // A higher one lies on top.
  Index tile;
  // Its scene, block, view, illumination, rotation and phase.
  std::array<Index, 6> series;
};

inline constexpr std::array czi_series_names{"scene",        "block",    "view",
                                             "illumination", "rotation", "phase"};

// Those of the full resolution.
std::vector<CziSubblock> read_czi_directory(InputFile& file);
// Empty if it has none.
std::string read_czi_xml(InputFile& file);
// `region` is its place in the volume. Colours become channels as red, green, blue.
Brick czi_brick(const std::shared_ptr<InputFile>& file, const CziSubblock& subblock,
                const Region& region);
// Throws if its compression cannot be read.
void check_czi_compression(const CziSubblock& subblock);

}  // namespace voxmill::internal::io
