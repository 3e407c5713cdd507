#pragma once

#include <array>
#include <vector>

#include "backend/cuda/handles.hpp"
#include "data/strided_view.hpp"
#include "kernels/field.hpp"

namespace voxmill::internal::backend::cuda {

// Covers `extent` in memory order with boxes of at most `capacity` voxels.
std::vector<Box> split_into_chunks(Extent extent, Index capacity);

// Moves host data of any type and strides through two reused pinned slots: the CPU fills or drains
// one while the other is on the bus. Integers of 8 or 16 bits cross it as they are.
class Staging {
 public:
  explicit Staging(cudaStream_t stream, Bytes slot_size = mebibytes(8));

  Index upload(ConstStridedView source, Field target);
  Index download(ConstField source, StridedView target);

 private:
  struct Slot {
    PinnedMemory memory;
    Event copied = make_event();

    Field field(Extent extent) const {
      return {static_cast<float*>(memory.get()), extent, extent.x, extent.x * extent.y};
    }
    StridedView view(Extent extent, DType dtype = DType::float32) const {
      return StridedView::dense(static_cast<std::byte*>(memory.get()), dtype, extent);
    }
  };

  Slot& slot(std::size_t turn);

  cudaStream_t stream_;
  Bytes slot_size_;
  std::array<Slot, 2> slots_;
  Handle<void*, cudaFree> landing_;  // on the device, for integers that are yet to be widened
};

}  // namespace voxmill::internal::backend::cuda
