#pragma once

#include <memory>
#include <type_traits>

#include "backend/cuda/check.hpp"

namespace voxmill::internal::backend::cuda {

template <auto destroy>
struct Destroy {
  template <class Raw>
  void operator()(Raw raw) const {
    destroy(raw);
  }
};

// Owns a CUDA handle that is a pointer.
template <class Raw, auto destroy>
using Handle = std::unique_ptr<std::remove_pointer_t<Raw>, Destroy<destroy>>;

using Stream = Handle<cudaStream_t, cudaStreamDestroy>;
using Event = Handle<cudaEvent_t, cudaEventDestroy>;
using PinnedMemory = Handle<void*, cudaFreeHost>;

inline Stream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return Stream(stream);
}

inline Event make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
  return Event(event);
}

// Kernels can write to it directly, through the same pointer.
inline PinnedMemory make_pinned(Bytes size) {
  void* memory = nullptr;
  check(cudaHostAlloc(&memory, size.as_size_t(), cudaHostAllocMapped), "pinning host memory");
  return PinnedMemory(memory);
}

inline void record(const Event& event, cudaStream_t stream) {
  check(cudaEventRecord(event.get(), stream), "recording an event");
}

inline void wait_for(const Event& event) { check(cudaEventSynchronize(event.get()), "computing"); }

inline int attribute(cudaDeviceAttr which, int ordinal) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, ordinal), "reading its properties");
  return value;
}

}  // namespace voxmill::internal::backend::cuda
