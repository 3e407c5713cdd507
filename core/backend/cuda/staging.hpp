#pragma once

#include <array>
#include <vector>

#include "backend/cuda/handles.hpp"
#include "kernels/field.hpp"
#include "volume/strided_view.hpp"

namespace voxmill::internal::cuda {

// Covers `extent` in memory order with boxes of at most `capacity` voxels.
std::vector<Box> split_into_chunks(Extent extent, Index capacity);

// Moves host data of any type and strides through two reused pinned slots: the CPU fills or drains
// one while the other is on the bus.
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
    StridedView view(Extent extent) const {
      return StridedView::dense(static_cast<std::byte*>(memory.get()), DType::float32, extent);
    }
  };

  Slot& slot(std::size_t turn);

  cudaStream_t stream_;
  Bytes slot_size_;
  std::array<Slot, 2> slots_;
};

}  // namespace voxmill::internal::cuda
