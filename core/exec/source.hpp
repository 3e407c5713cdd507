#pragma once

#include <mutex>

#include "data/statistics.hpp"
#include "exec/store.hpp"

namespace voxmill::internal::exec {

// A volume that steps can read: in memory, or else in a file.
class Source {
 public:
  using View = std::function<ConstStridedView(Index t, Index c)>;

  // Whether a runner may read the memory where it lies.
  enum class Lending { never, if_suitable, whole_buffers };

  // The memory must outlive it.
  Source(Geometry geometry, DType dtype, View view);
  Source(Geometry geometry, const ConstBlock& memory);
  explicit Source(std::shared_ptr<const Volume> volume);
  explicit Source(std::unique_ptr<VolumeReader> reader);
  // With room of its own, for a step to fill through `stored`.
  Source(Geometry geometry, DType dtype, const StoreRoom& room);

  const Geometry& geometry() const { return geometry_; }
  DType dtype() const { return dtype_; }
  bool in_memory() const { return view_ != nullptr; }
  ConstStridedView view(Index t, Index c) const { return view_(t, c); }
  Traversal traversal() const { return in_memory() ? Traversal() : reader_->header().traversal; }
  Block stored() const;
  // Both are null unless it was made from one. The header may go with `read_ahead`.
  const FileHeader* header() const { return reader_ ? &reader_->header() : nullptr; }
  const std::shared_ptr<const Volume>& volume() const { return volume_; }

  // These are not for memory on a GPU. Any thread may read.
  void read(const Block& target);
  // Hands over every `parts`-th piece from piece `part` on, and holds about `memory` at a time.
  void stream(Bytes memory, Monitor& monitor, const std::function<void(const ConstBlock&)>& visit,
              Index part = 0, Index parts = 1);
  std::uint64_t read_checksum(Bytes memory, Monitor& monitor, Index part = 0, Index parts = 1);
  std::vector<Statistics> channel_statistics(Bytes memory, Monitor& monitor);
  // Reads the whole file now if it fits the room's memory, or is slow or costly to read part by
  // part.
  void read_ahead(const StoreRoom& room, Monitor& monitor);
  void free_store();

  // Adds a part that was read to the checksum, if one is kept.
  void note(const ConstBlock& part);

  // The rest of its file's images, for a step that takes them all.
  std::vector<std::shared_ptr<Source>> other_series;
  bool on_gpu = false;
  Lending lending = Lending::never;
  // If it is set, it sums the voxels that were noted, which are counted too.
  std::optional<std::uint64_t> checksum;
  Index noted = 0;
  double seconds = 0;

 private:
  void use(const ConstBlock& memory);

  Geometry geometry_;
  DType dtype_;
  View view_;
  std::shared_ptr<const Volume> volume_;
  std::unique_ptr<Store> store_;
  std::mutex reading_;
  std::unique_ptr<VolumeReader> reader_;
};

}  // namespace voxmill::internal::exec
