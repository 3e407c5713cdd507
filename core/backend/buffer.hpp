#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "backend/memory_ledger.hpp"
#include "kernels/field.hpp"

namespace voxmill::internal::backend {

// Rows of memory on some device. The subclass knows how to free them.
struct PitchedStorage {
  virtual ~PitchedStorage() = default;

  void* data = nullptr;
  Bytes pitch;
  MemoryLedger::Entry entry;
};

// Owns a 3D grid of T with padded rows. Made by Device::allocate, and must not outlive the device.
template <class T>
class PitchedBuffer {
 public:
  PitchedBuffer() = default;
  PitchedBuffer(std::unique_ptr<PitchedStorage> storage, Extent extent)
      : storage_(std::move(storage)), extent_(extent) {}

  explicit operator bool() const { return storage_ != nullptr; }
  Extent extent() const { return extent_; }
  Bytes pitch() const { return storage_->pitch; }

  FieldOf<T> field() const {
    const Index row_stride = pitch() / bytes_of<T>;
    return {static_cast<T*>(storage_->data), extent_, row_stride, row_stride * extent_.y};
  }
  operator FieldOf<T>() const { return field(); }
  operator FieldOf<const T>() const { return field(); }

 private:
  std::unique_ptr<PitchedStorage> storage_;
  Extent extent_;
};

using Buffer = PitchedBuffer<float>;

using Channels = std::vector<ConstField>;

// The size of `count` float32 volumes.
inline Bytes float_volumes(Extent extent, Index count) {
  return Bytes(checked_product({extent.z, extent.y, extent.x, count, bytes_of<float>.count()}));
}

struct VectorBuffer {
  Buffer x;
  Buffer y;
  Buffer z;

  VectorField field() const { return {x, y, z}; }
};

// Two buffers that take turns: a step reads the latest, writes the spare, and swaps them.
template <class Owner>
class PingPong {
 public:
  PingPong(Owner first, Owner second) : latest_(std::move(first)), spare_(std::move(second)) {}

  auto latest() const { return latest_.field(); }
  auto spare() const { return spare_.field(); }
  void swap() noexcept { std::swap(latest_, spare_); }

 private:
  Owner latest_;
  Owner spare_;
};

}  // namespace voxmill::internal::backend
