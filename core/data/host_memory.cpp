#include "data/host_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.hpp"
#include "base/parallel.hpp"

namespace voxmill::internal::data {

HostMemory::HostMemory(Bytes size) {
  const bool large = size >= mebibytes(16);
  if (!large || size <= available_host_memory()) {
    const Bytes alignment = large ? mebibytes(2) : Bytes(128);
    const std::size_t rounded = round_up(std::max(size, Bytes(1)), alignment).as_size_t();
    data_.reset(static_cast<std::byte*>(std::aligned_alloc(alignment.as_size_t(), rounded)));
    // Huge pages cut both the page faults of first use and the TLB misses of walking along z.
    if (data_ && large) madvise(data_.get(), rounded, MADV_HUGEPAGE);
  }
  if (!data_) {
    throw OutOfMemory(
        "not enough memory: another {} is needed. Close other programs, raise this process's "
        "memory limit, or work on a smaller part of the volume",
        to_string(size));
  }
}

HostMemory HostMemory::touched(Bytes size) {
  HostMemory memory(size);
  constexpr Bytes page(4096);
  parallel_for(size / page, 4096, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) memory.data()[(page * i).count()] = {};
  });
  return memory;
}

void HostMemory::Free::operator()(std::byte* data) const { std::free(data); }

}  // namespace voxmill::internal::data
