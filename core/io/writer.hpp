#pragma once

#include <memory>

#include "io/reader.hpp"

namespace voxmill::internal::io {

// A file in the making. Nothing appears under its name before finish(), and a writer that is
// destroyed unfinished leaves nothing behind. Like a reader, it serves one call at a time, uses all
// cores within it, and keeps no pointer to a block. A volume larger than memory is written so:
//
//   const auto writer = create_volume(path, geometry, dtype, options, monitor);
//   for_each_piece(geometry.shape, dtype, writer->traversal(), "writing", monitor,
//                  [&](const Region& piece) { writer->write(compute(piece)); });
//   writer->finish();
class VolumeWriter {
 public:
  VolumeWriter() = default;
  VolumeWriter(const VolumeWriter&) = delete;
  VolumeWriter& operator=(const VolumeWriter&) = delete;
  virtual ~VolumeWriter() = default;

  // Blocks may be any boxes in any order, though boxes of whole chunks are the fastest. If this is
  // sequential (only .nii.gz is), they must follow one another as pieces_of gives them.
  virtual Traversal traversal() const = 0;
  // Every voxel is to be written once. A block of another type is rounded and saturated.
  virtual void write(const ConstBlock& source) = 0;
  // Flushes the file, gives it its name or hands it to the options' commit, and warns if voxels
  // were clipped.
  virtual void finish() = 0;
};

// The format follows from the name. Warns of whatever in `geometry` it cannot hold. The monitor
// must outlive the writer.
std::unique_ptr<VolumeWriter> create_volume(const std::filesystem::path& path,
                                            const Geometry& geometry, DType dtype,
                                            const WriteOptions& options, Monitor& monitor);

// Locks all of its names for the options' commit, ahead of the work.
void claim_volume(const std::filesystem::path& path, const WriteOptions& options);

// Like write_volume, from anyone's memory and to any type.
void write_block(const std::filesystem::path& path, const ConstBlock& voxels,
                 const Geometry& geometry, DType dtype, const WriteOptions& options,
                 Monitor& monitor);

struct Conversion {
  // Without it, the type that reading gives.
  std::optional<DType> dtype{};
  // Stands in for NaN and infinity. Without it, a NaN that is bound for an integer is an error.
  std::optional<double> replace_nan{};
};

// Copies a volume of any size into a new file, piece by piece.
void convert_volume(VolumeReader& reader, const std::filesystem::path& path,
                    const Conversion& conversion, const WriteOptions& options, Monitor& monitor);

}  // namespace voxmill::internal::io
