#pragma once

#include <functional>
#include <memory>

#include "io/block.hpp"
#include "io/io.hpp"

namespace voxmill::internal::io {

// What a file says about itself, before any voxel is read.
struct FileHeader {
  // "tiff", "ome-tiff", "nifti", ...
  std::string format{};
  Geometry geometry{};
  DType stored = DType::uint8;
  // The file has a slope or an intercept.
  bool rescaled = false;
  // The axes that the file has, slowest first, such as "zcyx".
  std::string axes{};
  Traversal traversal{};
  Index levels = 1;
  Index series = 1;
  // What was opened, and then the other files and folders that it is read from.
  std::vector<std::filesystem::path> files{};

  // The type that reading gives.
  DType dtype() const { return rescaled ? DType::float32 : stored; }
  Bytes chunk_size() const {
    return size_of(dtype()) * overlap({{}, traversal.chunk}, Region::whole(geometry.shape)).count();
  }
};

// An open file. It serves one call at a time, and uses all cores within it. Beyond the caller's
// block it needs about two chunks of memory for each core. One box of one channel is read so:
//
//   const auto reader = open_volume(path, options, monitor);
//   reader->read(scratch.block(reader->header().dtype(), Region::of(t, c, box)));
class VolumeReader {
 public:
  explicit VolumeReader(FileHeader header) : header_(std::move(header)) {}
  VolumeReader(const VolumeReader&) = delete;
  VolumeReader& operator=(const VolumeReader&) = delete;
  virtual ~VolumeReader() = default;

  const FileHeader& header() const { return header_; }
  // Fills `target`, which lies within the volume, has the type header().dtype() and may have any
  // strides. Any boxes may be read in any order; header().traversal says which are cheap.
  virtual void read(const Block& target) = 0;

 private:
  FileHeader header_;
};

// Reads the header and checks it against the file's size. The format is told from the content
// first, and then from the name. Errors, here and in read(), name the file.
std::unique_ptr<VolumeReader> open_volume(const std::filesystem::path& path,
                                          const ReadOptions& options, Monitor& monitor);

// What a reader or a writer holds for each thread that it uses.
inline Bytes buffers_for(Bytes chunk) { return std::max(chunk * 2, mebibytes(2)); }

// Calls `work` for pieces of a volume, of some tens of megabytes each, with progress and
// cancellation between them.
void for_each_piece(const Shape& shape, DType dtype, const Traversal& traversal,
                    std::string_view stage, Monitor& monitor,
                    const std::function<void(const Region&)>& work);

// All of it, as read_volume gives it.
Volume read_whole(VolumeReader& reader, Monitor& monitor);

// Hands every voxel to `visit` once, holding one piece in memory at a time.
void stream_volume(VolumeReader& reader, Monitor& monitor,
                   const std::function<void(const ConstBlock&)>& visit);

}  // namespace voxmill::internal::io
