#pragma once

#include <filesystem>

#include "backend/device.hpp"
#include "io/writer.hpp"

namespace voxmill::internal::exec {

// Where volumes wait that are too large for the device.
struct StoreRoom {
  // A larger one goes on the disk, as does one that would take half of the memory that is left.
  Bytes most_in_memory;
  // By default, the system's folder for temporary files.
  std::filesystem::path folder{};
};

// Host memory, or a nameless file that is mapped into it.
class Store {
 public:
  Store(Bytes size, const StoreRoom& room);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  std::byte* data() const { return data_; }

 private:
  HostMemory memory_;
  std::byte* data_ = nullptr;
  Bytes mapped_;
};

// The CPU, with Stores for buffers. The room must outlive it.
std::unique_ptr<Device> open_host_store(const StoreRoom& room);

// Lets a writer that takes its voxels only in order, or many channels at once, take them in any.
std::unique_ptr<VolumeWriter> in_any_order(std::unique_ptr<VolumeWriter> writer, const Shape& shape,
                                           DType dtype, const StoreRoom& room, Monitor& monitor);

}  // namespace voxmill::internal::exec
