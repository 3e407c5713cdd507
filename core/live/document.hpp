#pragma once

#include "data/table.hpp"
#include "exec/source.hpp"
#include "live/lazy_volume.hpp"
#include "ops/operation.hpp"
#include "render/contents.hpp"

namespace voxmill::internal::live {

// An open file. It has one of `volume`, `lazy` and `points`.
struct Document {
  std::filesystem::path path;
  // The reading flags, with those that were chosen on opening.
  Arguments reading;
  FileHeader header;
  VolumeArgument volume{};
  // Only the thread that opened it may use it.
  std::shared_ptr<LazyVolume> lazy{};
  std::optional<Table> points{};

  // It stands in for a file where the steps make their own volume.
  static Document blank();
  // What is large, or does not fit the device, is read lazily. With `may_be_labels`, whole numbers
  // that are flat almost everywhere are taken for labels. The monitor must outlive the reading.
  static Document open(const std::filesystem::path& path, Arguments reading, bool may_be_labels,
                       const std::function<bool(const Geometry&)>& fits_device, Monitor& monitor);

  bool is_blank() const { return path.empty(); }
  const Geometry& geometry() const { return header.geometry; }
  Bytes size_of_time_point() const;
  Uploaded upload(Device& device, Index time_point, const Box& box, Monitor& monitor) const;
  std::shared_ptr<Source> source(Monitor& monitor) const;
};

bool is_point_table(const std::filesystem::path& path);
// Those rows of a table of places that are of this time point, or of none.
std::shared_ptr<PointList> points_in(const Table& table, Index time_point);

// Where the volumes that come of a document are shown. Steps and saving know nothing of it.
struct Placing {
  bool as_vectors = false;  // any three channels
  // For a bare array: a volume with the same sides, on which it lies.
  std::optional<Geometry> like;

  Geometry operator()(Geometry geometry, const Document& document) const;
  friend bool operator==(const Placing&, const Placing&) = default;
};

// Whether `other` says nothing of where it lies, and has the sides of a frame that does.
bool is_bare_twin(const Geometry& other, const Geometry& frame);

}  // namespace voxmill::internal::live
