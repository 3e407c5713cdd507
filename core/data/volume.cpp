#include "data/volume.hpp"

#include <algorithm>

namespace voxmill::internal::data {

Volume::Volume(Geometry geometry, DType dtype)
    : geometry_(std::move(geometry)),
      dtype_(dtype),
      memory_(Bytes(checked_product({shape().count(), size_of(dtype).count()}))) {}

Volume::Volume(Geometry geometry, std::span<const float> values)
    : Volume(std::move(geometry), DType::float32) {
  if (values.size() != floats().size()) throw std::logic_error("values do not fit the shape");
  std::ranges::copy(values, floats().begin());
}

void Volume::set_geometry(Geometry geometry) {
  if (geometry.shape != shape()) throw std::logic_error("geometry of another shape");
  geometry_ = std::move(geometry);
}

std::span<float> Volume::floats() { return as_floats(); }

std::span<const float> Volume::floats() const { return as_floats(); }

std::span<float> Volume::as_floats() const {
  if (dtype_ != DType::float32) throw std::logic_error("not a float32 volume");
  return {reinterpret_cast<float*>(memory_.data()), static_cast<std::size_t>(shape().count())};
}

StridedView Volume::stack(Index t, Index c) const {
  const Bytes offset = size_of(dtype_) * extent().count() * (t * shape().c + c);
  return StridedView::dense(memory_.data() + offset.count(), dtype_, extent());
}

Volume converted(const Volume& volume, DType dtype, Monitor& monitor) {
  Volume result(volume.geometry(), dtype);
  Index clipped = 0;
  for (Index t = 0; t < volume.shape().t; ++t) {
    for (Index c = 0; c < volume.shape().c; ++c) {
      monitor.throw_if_cancelled();
      clipped += copy_converting(volume.view(t, c), result.view(t, c));
    }
  }
  warn_if_clipped(clipped, dtype, monitor);
  return result;
}

void warn_if_clipped(Index clipped, DType dtype, Monitor& monitor) {
  if (clipped == 0) return;
  monitor.warning(
      fmt::format("{} {} outside the range of {} and clipped; a wider --dtype keeps them", clipped,
                  clipped == 1 ? "voxel was" : "voxels were", name_of(dtype)));
}

}  // namespace voxmill::internal::data
