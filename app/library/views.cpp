#include "views.hpp"

#include <algorithm>
#include <cstring>

#include "base/parallel.hpp"

namespace voxmill::internal::library {
namespace {

DType dtype_of(const detail::Memory& memory) {
  const char* integer = memory.kind == 'i' ? "int" : "uint";
  const auto name = fmt::format("{}{}", memory.kind == 'f' ? "float" : integer, 8 * memory.size);
  if (const auto dtype = parse_dtype(name)) return *dtype;
  throw UsageError("voxels cannot be of the type {}", name);
}

void check_rows(const detail::Memory& table, const Shape& shape) {
  if (table.data == nullptr) throw UsageError("the table of rows is a null pointer");
  for (Index z = 0; z < shape.t * shape.c * shape.z; ++z) {
    for (Index y = 0; y < shape.y; ++y) {
      if (table.row(table.data, z, y) == nullptr)
        throw UsageError("row [{}][{}] of the table is a null pointer", z, y);
    }
  }
}

}  // namespace

Shape checked(const voxmill::Shape& shape) {
  const Shape sides{shape.time_points, shape.channels, shape.z, shape.y, shape.x};
  if (std::ranges::min(sides_of(sides)) < 1)
    throw UsageError("every side must be at least 1, and the shape is {}", to_string(sides));
  sides.count();
  return sides;
}

ViewedMemory::ViewedMemory(const detail::Memory& memory) : memory_(memory) {
  const Shape shape = checked(memory.shape);
  if (memory.row != nullptr) {
    array_.block = block_of(copy_.emplace(Geometry{shape}, dtype_of(memory)));
    check_rows(memory, shape);
    return;
  }
  const Strides& s = memory.strides;
  Index5 strides{s.time_point, s.channel, s.z, s.y, s.x};
  for (Index& stride : strides) stride *= memory.size;
  array_ = Array::of(memory.data, dtype_of(memory), sides_of(shape), strides);
}

void ViewedMemory::move_rows(bool to_copy) const {
  if (!copy_) return;
  const Shape& shape = copy_->shape();
  const Index size = shape.x * memory_.size;
  parallel_for(shape.count() / shape.x, grain_for(shape.x), [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      void* row = const_cast<void*>(memory_.row(memory_.data, i / shape.y, i % shape.y));
      void* copied = array_.block.data + i * size;
      std::memcpy(to_copy ? copied : row, to_copy ? row : copied, static_cast<std::size_t>(size));
    }
  });
}

}  // namespace voxmill::internal::library
