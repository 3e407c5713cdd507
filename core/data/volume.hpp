#pragma once

#include <span>

#include "base/monitor.hpp"
#include "data/geometry.hpp"
#include "data/host_memory.hpp"
#include "data/strided_view.hpp"

namespace voxmill::internal::data {

// Voxels in host memory, dense in t, c, z, y, x order, with their geometry.
class Volume {
 public:
  // The voxels start uninitialised. Throws OutOfMemory.
  Volume(Geometry geometry, DType dtype);
  // A float32 volume that holds `values`.
  Volume(Geometry geometry, std::span<const float> values);

  const Geometry& geometry() const { return geometry_; }
  // The new geometry must have the same shape.
  void set_geometry(Geometry geometry);
  const Shape& shape() const { return geometry_.shape; }
  Extent extent() const { return shape().extent(); }
  DType dtype() const { return dtype_; }
  Bytes size() const { return size_of(dtype_) * shape().count(); }

  std::span<std::byte> bytes() { return {memory_.data(), size().as_size_t()}; }
  std::span<const std::byte> bytes() const { return {memory_.data(), size().as_size_t()}; }
  // Only for a float32 volume.
  std::span<float> floats();
  std::span<const float> floats() const;

  StridedView view(Index t = 0, Index c = 0) { return stack(t, c); }
  ConstStridedView view(Index t = 0, Index c = 0) const { return stack(t, c); }

 private:
  StridedView stack(Index t, Index c) const;
  std::span<float> as_floats() const;

  Geometry geometry_;
  DType dtype_;
  HostMemory memory_;
};

// A copy in another type, with a warning if voxels were clipped.
Volume converted(const Volume& volume, DType dtype, Monitor& monitor);
void warn_if_clipped(Index clipped, DType dtype, Monitor& monitor);

}  // namespace voxmill::internal::data
