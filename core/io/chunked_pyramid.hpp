#pragma once

#include <map>
#include <mutex>

#include "io/descriptor.hpp"
#include "io/pool.hpp"
#include "io/writer.hpp"

namespace voxmill::internal::io {

struct Level {
  Shape shape;
  // Voxels of the full resolution to one of this level. From one level to the next, each stays or
  // doubles.
  Index5 factor{1, 1, 1, 1, 1};
  // Where the next level halves an axis, this is even or the whole side.
  Index5 chunk{};
};

// Turns boxes that come in any order into the whole chunks of every level, each as soon as it is
// complete. Parts of chunks wait in a scratch file.
class ChunkedPyramid {
 public:
  // Called on any thread. The chunk is dense, has zeros beyond the volume, and may be changed.
  using Store = std::function<void(std::size_t level, const Block& chunk, Scratch& spare)>;

  // A coarser voxel is the mean of those that it covers or, for labels, the most common.
  ChunkedPyramid(std::vector<Level> levels, DType dtype, bool labels,
                 std::filesystem::path scratch_folder, Store store);

  const std::vector<Level>& levels() const { return levels_; }
  // Of the full resolution, on all cores. Every voxel is to come once.
  void write(const ConstBlock& source);

 private:
  struct Waiting {
    // Each with its place in the scratch file.
    std::vector<std::pair<Region, Index>> parts;
    Index voxels = 0;
  };
  struct Buffers {
    Scratch chunk;
    Scratch spare;
  };

  void add(std::size_t level, const Region& chunk, const ConstBlock& source);
  std::optional<Waiting> put_aside(std::size_t level, const Region& chunk, const ConstBlock& part,
                                   Scratch& scratch);
  std::optional<Block> complete(std::size_t level, const Region& chunk, const ConstBlock& source,
                                Scratch& coarser);

  std::vector<Level> levels_;
  DType dtype_;
  bool labels_;
  std::filesystem::path scratch_folder_;
  Store store_;
  Pool<Buffers> buffers_;
  Pool<Scratch> coarser_;

  std::mutex mutex_;
  std::map<std::pair<std::size_t, Index5>, Waiting> waiting_;
  Descriptor file_;
  Index file_size_ = 0;
};

}  // namespace voxmill::internal::io
