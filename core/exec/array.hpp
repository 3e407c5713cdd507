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
  // Whether each channel is float32 without gaps, in rows that start on 16-byte boundaries.
  bool is_like_buffer() const;
  // Only if it is.
  Field field(Index t, Index c) const;
  // Whether two of its voxels may be the same memory, as after broadcasting.
  bool repeats_itself() const;
};

// Of an array in host memory, which has the geometry's shape.
std::shared_ptr<const Volume> copy_of(const Array& array, Geometry geometry);

// Whether the ranges of their addresses meet.
bool may_overlap(const Array& a, const Array& b);
bool is_same_memory(const Array& a, const Array& b);

}  // namespace voxmill::internal::exec
