#pragma once

#include <optional>

#include "io/block.hpp"
#include "kernels/field.hpp"

namespace voxmill::internal::exec {

// A whole volume in a caller's memory, of any type and strides.
struct Array {
  Block block;
  // The GPU that holds it; nothing for the host.
  std::optional<int> gpu;
  // A cudaStream_t whose work on it has to finish first.
  std::optional<void*> stream;

  // From one to five sides, slowest first, with their strides in bytes. Throws UsageError.
  static Array of(const void* data, DType dtype, std::span<const Index> sides,
                  std::span<const Index> strides, std::optional<int> gpu = std::nullopt);

  Shape shape() const { return shape_of(block.region.size); }
  // Whether two of its voxels may be the same memory, as after broadcasting.
  bool repeats_itself() const;
};

// The same memory as a field, if it holds float32 in whole rows that follow one another.
template <class Float, class Byte>
std::optional<FieldOf<Float>> as_field(const BasicStridedView<Byte>& view) {
  constexpr Bytes element = bytes_of<float>;
  const FieldOf<Float> field{reinterpret_cast<Float*>(view.data), view.extent,
                             view.strides.y / element, view.strides.z / element};
  const bool suits = view.dtype == DType::float32 && view.strides.x == element &&
                     field.row_stride >= view.extent.x &&
                     field.plane_stride % field.row_stride == 0 &&
                     field.plane_stride / field.row_stride >= view.extent.y;
  return suits ? std::optional(field) : std::nullopt;
}

// Of an array in host memory, which has the geometry's shape.
std::shared_ptr<const Volume> copy_of(const Array& array, Geometry geometry);

// Whether the ranges of their addresses meet.
bool may_overlap(const Array& a, const Array& b);
bool is_same_memory(const Array& a, const Array& b);

}  // namespace voxmill::internal::exec
