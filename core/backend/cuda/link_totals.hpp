#pragma once

#include "backend/convolver.hpp"
#include "backend/cuda/cuda_device.hpp"

namespace voxmill::internal::backend::cuda {

// Where a kernel adds up a link's sums, and their way back to the host.
class LinkTotals {
 public:
  explicit LinkTotals(CudaDevice& device)
      : stream_(device.stream()), on_device_(device.allocate<LinkSums>({1, 1, 1})) {}

  // Calls launch(totals), around which they are zeroed and fetched if the link has sums.
  template <class Launch>
  void collect(bool has_sums, const Launch& launch) {
    LinkSums* totals = on_device_.field().data;
    if (has_sums) check(cudaMemsetAsync(totals, 0, sizeof(LinkSums), stream_), "filling memory");
    launch(totals);
    if (!has_sums) return;
    // Only now, since pinning memory and freeing it stall the whole GPU.
    if (!on_host_) on_host_ = make_pinned(bytes_of<LinkSums>);
    check(cudaMemcpyAsync(on_host_.get(), totals, sizeof(LinkSums), cudaMemcpyDefault, stream_),
          "copying");
    record(fetched_, stream_);
  }

  LinkSums latest() const {
    wait_for(fetched_);
    return on_host_ ? *static_cast<const LinkSums*>(on_host_.get()) : LinkSums{};
  }

 private:
  cudaStream_t stream_;
  PinnedMemory on_host_;
  PitchedBuffer<LinkSums> on_device_;
  Event fetched_ = make_event();
};

}  // namespace voxmill::internal::backend::cuda
