#pragma once

#include <span>

#include "data/volume.hpp"
#include "io/region.hpp"

namespace voxmill::internal::io {

// In bytes, for voxels that lie back to back in `order`.
Index5 dense_strides(const Index5& size, DType dtype, const AxisOrder& order);

// Someone else's memory that holds one region of a volume. Positions are the volume's.
template <class Byte>
struct BasicBlock {
  Byte* data = nullptr;  // the voxel at region.start
  DType dtype = DType::float32;
  Region region;
  Index5 strides{};  // in bytes

  static BasicBlock dense(Byte* data, DType dtype, const Region& region,
                          const AxisOrder& order = memory_order) {
    return {data, dtype, region, dense_strides(region.size, dtype, order)};
  }
  // A view that stands for the box at `corner` of one time point and channel.
  static BasicBlock of(BasicStridedView<Byte> view, Index t, Index c, Point corner) {
    return {view.data,
            view.dtype,
            Region::of(t, c, {corner, view.extent}),
            {0, 0, view.strides.z.count(), view.strides.y.count(), view.strides.x.count()}};
  }

  Byte* at(const Index5& position) const {
    Index offset = 0;
    for (const std::size_t axis : memory_order) {
      offset += (position[axis] - region.start[axis]) * strides[axis];
    }
    return data + offset;
  }
  BasicBlock crop(const Region& part) const { return {at(part.start), dtype, part, strides}; }
  // Whether this block holds all of `part`, back to back in `order`.
  bool holds_densely(const Region& part, const AxisOrder& order) const {
    const Index5 wanted = dense_strides(part.size, dtype, order);
    for (const std::size_t axis : memory_order) {
      if (part.size[axis] > 1 && strides[axis] != wanted[axis]) return false;
    }
    return overlap(part, region) == part;
  }
  BasicStridedView<Byte> stack(Index t, Index c) const {
    return {at({t, c, region.start[axis_z], region.start[axis_y], region.start[axis_x]}),
            dtype,
            shape_of(region.size).extent(),
            {Bytes(strides[axis_z]), Bytes(strides[axis_y]), Bytes(strides[axis_x])}};
  }

  operator BasicBlock<const std::byte>() const { return {data, dtype, region, strides}; }
};

using Block = BasicBlock<std::byte>;
using ConstBlock = BasicBlock<const std::byte>;

inline std::span<std::byte> bytes_in(const Block& dense) {
  return {dense.data, (size_of(dense.dtype) * dense.region.count()).as_size_t()};
}

Block block_of(Volume& volume);
ConstBlock block_of(const Volume& volume);

// Uninitialised memory that is reused, and grows when it must.
class Scratch {
 public:
  std::span<std::byte> bytes(Index count);
  Block block(DType dtype, const Region& region, const AxisOrder& order = memory_order);

 private:
  HostMemory memory_;
  Index capacity_ = 0;
};

struct Rescale {
  double slope = 1;
  double intercept = 0;

  bool changes_values() const { return slope != 1 || intercept != 0; }
};

// Copies the voxels that both blocks hold, on this thread. The target has the source's type, or is
// float32 and receives value * slope + intercept.
void copy_overlap(const ConstBlock& source, const Block& target, const Rescale& rescale = {});
// The same for any two types, on all cores, by the rules of copy_converting, whose count it
// returns.
Index convert_overlap(const ConstBlock& source, const Block& target);
// Sets the voxels that `target` holds of `region` to one value of its type.
void fill_overlap(const std::byte* value, const Region& region, const Block& target);

// Replaces NaN and infinity in a dense block of reals or, without a replacement, refuses NaN.
void screen_not_finite(const Block& block, std::optional<double> replacement, DType bound_for);

void swap_byte_order(std::span<std::byte> values, Bytes element);

}  // namespace voxmill::internal::io
