#pragma once

#include <memory>

#include "io/reader.hpp"

namespace voxmill::internal {

// A file in the making. Nothing appears under its name before finish(), and a writer that is
// destroyed unfinished leaves nothing behind.
class VolumeWriter {
 public:
  VolumeWriter() = default;
  VolumeWriter(const VolumeWriter&) = delete;
  VolumeWriter& operator=(const VolumeWriter&) = delete;
  virtual ~VolumeWriter() = default;

  // Blocks may be any boxes in any order, unless this is sequential: then they must follow one
  // another as pieces_of gives them.
  virtual Traversal traversal() const = 0;
  // Every voxel is to be written once. A block of another type is rounded and saturated.
  virtual void write(const ConstBlock& source) = 0;
  virtual void finish() = 0;
};

// The format follows from the name. Warns of whatever in `geometry` it cannot hold. The monitor
// must outlive the writer.
std::unique_ptr<VolumeWriter> create_volume(const std::filesystem::path& path,
                                            const Geometry& geometry, DType dtype,
                                            const WriteOptions& options, Monitor& monitor);

// Copies a volume of any size into a new file, piece by piece, as `dtype`.
void convert_volume(VolumeReader& reader, const std::filesystem::path& path, DType dtype,
                    const WriteOptions& options, Monitor& monitor);

}  // namespace voxmill::internal
