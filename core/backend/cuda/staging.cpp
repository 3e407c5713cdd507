#include "backend/cuda/staging.hpp"

#include <algorithm>

#include "backend/cuda/copy.hpp"
#include "backend/cuda/widen.hpp"

namespace voxmill::internal::backend::cuda {

std::vector<Box> split_into_chunks(Extent extent, Index capacity) {
  const Extent step(std::clamp<Index>(capacity / (extent.x * extent.y), 1, extent.z),
                    std::clamp<Index>(capacity / extent.x, 1, extent.y),
                    std::min(capacity, extent.x));
  std::vector<Box> chunks;
  for (Index z = 0; z < extent.z; z += step.z) {
    for (Index y = 0; y < extent.y; y += step.y) {
      for (Index x = 0; x < extent.x; x += step.x) {
        chunks.push_back({{z, y, x},
                          {std::min(step.z, extent.z - z), std::min(step.y, extent.y - y),
                           std::min(step.x, extent.x - x)}});
      }
    }
  }
  return chunks;
}

Staging::Staging(cudaStream_t stream, Bytes slot_size) : stream_(stream), slot_size_(slot_size) {}

Staging::Slot& Staging::slot(std::size_t turn) {
  Slot& chosen = slots_.at(turn % slots_.size());
  if (!chosen.memory) chosen.memory = make_pinned(slot_size_);
  return chosen;
}

Index Staging::upload(ConstStridedView source, Field target) {
  Index clipped = 0;
  std::size_t turn = 0;
  const bool narrow = can_widen(source.dtype);
  const DType staged = narrow ? source.dtype : DType::float32;
  if (narrow && !landing_) {
    void* memory = nullptr;
    check_allocation(cudaMalloc(&memory, slot_size_.as_size_t()), slot_size_);
    landing_.reset(memory);
  }
  for (const Box& chunk : split_into_chunks(source.extent, slot_size_ / size_of(staged))) {
    const Slot& current = slot(turn++);
    wait_for(current.copied);
    clipped += copy_converting(source.crop(chunk), current.view(chunk.extent, staged));
    if (narrow) {
      const Bytes size = size_of(staged) * chunk.extent.count();
      check(cudaMemcpyAsync(landing_.get(), current.memory.get(), size.as_size_t(),
                            cudaMemcpyDefault, stream_),
            "copying");
      widen(landing_.get(), staged, target.crop(chunk), stream_);
    } else {
      copy_3d(current.field(chunk.extent), {target, chunk.corner}, chunk.extent, bytes_of<float>,
              stream_);
    }
    record(current.copied, stream_);
  }
  return clipped;
}

Index Staging::download(ConstField source, StridedView target) {
  const std::vector<Box> chunks = split_into_chunks(source.extent, slot_size_ / bytes_of<float>);
  const auto request = [&](std::size_t turn) {
    const Box& chunk = chunks[turn];
    copy_3d({source, chunk.corner}, slot(turn).field(chunk.extent), chunk.extent, bytes_of<float>,
            stream_);
    record(slot(turn).copied, stream_);
  };
  Index clipped = 0;
  request(0);
  for (std::size_t turn = 0; turn < chunks.size(); ++turn) {
    if (turn + 1 < chunks.size()) request(turn + 1);
    wait_for(slot(turn).copied);
    clipped += copy_converting(slot(turn).view(chunks[turn].extent), target.crop(chunks[turn]));
  }
  return clipped;
}

}  // namespace voxmill::internal::backend::cuda
