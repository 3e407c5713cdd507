#include "exec/array.hpp"

#include <algorithm>
#include <cstdint>

namespace voxmill::internal::exec {
namespace {

Index address_of(const Array& array) {
  return static_cast<Index>(reinterpret_cast<std::uintptr_t>(array.block.data));
}

std::pair<Index, Index> address_range(const Array& array) {
  Index first = address_of(array);
  Index end = first + size_of(array.block.dtype).count();
  for (const std::size_t axis : memory_order) {
    const Index span = (array.block.region.size[axis] - 1) * array.block.strides[axis];
    (span < 0 ? first : end) += span;
  }
  return {first, end};
}

}  // namespace

Array Array::of(const void* data, DType dtype, std::span<const Index> sides,
                std::span<const Index> strides, std::optional<int> gpu) {
  if (sides.empty() || sides.size() > memory_order.size()) {
    throw UsageError("an array must have 1 to 5 axes, the last of t, c, z, y, x, and this has {}",
                     sides.size());
  }
  if (std::ranges::min(sides) < 1) throw UsageError("an array must have at least one voxel");
  if (data == nullptr) throw UsageError("the array's data is a null pointer");
  Array array{{static_cast<std::byte*>(const_cast<void*>(data)), dtype}, gpu};
  const std::size_t skipped = memory_order.size() - sides.size();
  std::ranges::copy(sides, array.block.region.size.begin() + skipped);
  checked_product({array.shape().count(), size_of(dtype).count()});
  // The stride of an axis of one voxel means nothing, and libraries put anything there.
  array.block.strides = dense_strides(array.block.region.size, dtype, memory_order);
  Index offsets = address_of(array);
  for (std::size_t i = 0; i < sides.size(); ++i) {
    if (sides[i] > 1) offsets |= array.block.strides[skipped + i] = strides[i];
  }
  if (gpu && offsets % size_of(dtype).count() != 0)
    throw UsageError("an array on a GPU must be aligned to its type. Copy it first");
  return array;
}

bool Array::repeats_itself() const {
  return std::ranges::any_of(memory_order, [&](std::size_t axis) {
    return block.region.size[axis] > 1 &&
           std::abs(block.strides[axis]) < size_of(block.dtype).count();
  });
}

std::shared_ptr<const Volume> copy_of(const Array& array, Geometry geometry) {
  if (array.gpu) throw std::logic_error("a host copy of an array on a GPU");
  auto volume = std::make_shared<Volume>(std::move(geometry), array.block.dtype);
  convert_overlap(array.block, block_of(*volume));
  return volume;
}

bool may_overlap(const Array& a, const Array& b) {
  const auto [a_first, a_end] = address_range(a);
  const auto [b_first, b_end] = address_range(b);
  return a_first < b_end && b_first < a_end;
}

bool is_same_memory(const Array& a, const Array& b) {
  return a.block.data == b.block.data && a.block.region == b.block.region &&
         a.block.strides == b.block.strides && size_of(a.block.dtype) == size_of(b.block.dtype);
}

}  // namespace voxmill::internal::exec
