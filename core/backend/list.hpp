#pragma once

#include <span>

#include "backend/field_tools.hpp"

namespace voxmill::internal::backend {

// A plain array on a device, for what is not a volume. It starts uninitialised.
template <class T>
class List {
 public:
  List() = default;
  List(Device& device, Index size)
      : device_(&device),
        size_(size),
        words_(device.allocate({1, rows_for(size), row_words}, Bytes(16))) {}

  static Bytes memory_for(Index size) { return bytes_of<float> * row_words * rows_for(size); }

  Index size() const { return size_; }
  T* data() const { return reinterpret_cast<T*>(words_.field().data); }

  // Sets at least the first `count` to zero bits.
  void clear(Index count) const {
    fill(*device_, words_.field().crop({{}, {1, rows_for(count), row_words}}), 0);
  }
  void clear() const { clear(size_); }
  // Both wait for the device.
  std::vector<T> read(Index count) const {
    std::vector<T> values(count);
    if (count > 0) device_->transfer(data(), values.data(), bytes_of<T> * count);
    return values;
  }
  T first() const { return read(1)[0]; }
  void write(std::span<const T> values) const {
    device_->transfer(values.data(), data(), bytes_of<T> * std::ssize(values));
  }

 private:
  static constexpr Index row_words = 256;
  static Index rows_for(Index size) {
    return divide_up(std::max<Index>(size, 1) * bytes_of<T>.count(), 4 * row_words);
  }

  Device* device_ = nullptr;
  Index size_ = 0;
  Buffer words_;
};

template <class T>
List<T> listed_on(Device& device, const std::vector<T>& values) {
  List<T> list(device, std::ssize(values));
  if (!values.empty()) list.write(values);
  return list;
}

}  // namespace voxmill::internal::backend
