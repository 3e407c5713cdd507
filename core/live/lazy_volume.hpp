#pragma once

#include <list>
#include <map>

#include "io/reader.hpp"
#include "render/space.hpp"

namespace voxmill::internal::live {

// A box of every so many voxels of one level of a pyramid.
struct Patch {
  std::size_t level = 0;
  Point step{1, 1, 1};
  Box box;  // counted in those samples

  bool covers(const Patch& other) const;
  bool is_reduced() const { return level > 0 || step != Point{1, 1, 1}; }
};

// A file that is read brick by brick, through a cache of bounded size. It serves one call at a
// time.
class LazyVolume {
 public:
  // The monitor must outlive its use.
  LazyVolume(std::unique_ptr<VolumeReader> reader, ReadOptions options, Bytes cache,
             Monitor& monitor);

  const FileHeader& header() const { return levels_[0].reader->header(); }

  // The coarsest patch around these bounds, in voxels, with about a sample to each `spacing` of
  // them. Nothing if they lie outside.
  std::optional<Patch> patch_for(const Bounds& bounds, Vec3 spacing) const;
  // With some more around it, so that a small pan needs no other.
  Patch with_margin(Patch patch) const;
  // The voxels from one of its samples to the next.
  Vec3 spacing_of(const Patch& patch) const { return levels_[patch.level].factor * patch.step; }
  Geometry geometry_of(const Patch& patch) const;

  // What must be decoded for one time point of it, and of that what is not in the cache.
  Bytes cost_of(const Patch& patch) const;
  Bytes uncached_cost_of(const Patch& patch, Index time_point) const;
  Bytes cache_size() const { return cache_size_; }

  // A monitor that cancels these loses nothing of what they have read so far.
  Volume read(const Patch& patch, Index time_point, Monitor& monitor);
  void read_ahead(const Patch& patch, Index time_point, Monitor& monitor);
  // Of the full resolution. It must not outlive this or the monitor.
  std::unique_ptr<VolumeReader> reader(Monitor& monitor);

 private:
  struct Level {
    std::unique_ptr<VolumeReader> reader;
    Vec3 factor;  // the voxels of the full resolution to one of its own
    Index5 brick;

    Index5 sides() const { return sides_of(reader->header().geometry.shape); }
  };
  using Key = std::pair<std::size_t, Index5>;
  struct Brick {
    Key key;
    Scratch memory;
    Block block;
  };
  class CachedReader;

  Extent samples_in(const Patch& patch) const;
  Region region_of(const Patch& patch, Index time_point) const;
  // For each axis, where the bricks start that hold those samples.
  std::array<std::vector<Index>, 5> brick_starts(const Patch& patch, const Region& samples) const;
  std::vector<Region> bricks_of(const Patch& patch, const Region& samples) const;
  void visit_bricks(const Patch& patch, const Region& samples, Monitor& monitor,
                    const std::function<void(const ConstBlock&)>& visit);
  void load(std::size_t level, std::span<const Region> wanted);
  void copy_samples(const Patch& patch, const Block& target, Monitor& monitor);
  Bytes size_of_region(const Region& region) const {
    return size_of(header().dtype()) * region.count();
  }

  std::vector<Level> levels_;
  Bytes cache_size_;
  Bytes cached_;
  std::list<Brick> bricks_;  // the last used comes first
  std::map<Key, std::list<Brick>::iterator> index_;
  Scratch batch_;
};

}  // namespace voxmill::internal::live
