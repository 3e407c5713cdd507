#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "base/error.hpp"

namespace voxmill::internal::io {

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Numbers at fixed offsets of a binary header.
class Record {
 public:
  Record(std::string_view bytes, std::endian order) : bytes_(bytes), order_(order) {}

  std::endian order() const { return order_; }

  // Item `index` of an array that starts at `offset`.
  template <class T>
  T get(std::size_t offset, std::size_t index = 0) const {
    std::array<char, sizeof(T)> stored{};
    text(offset + index * sizeof(T), sizeof(T)).copy(stored.data(), sizeof(T));
    if (order_ != std::endian::native) std::ranges::reverse(stored);
    return std::bit_cast<T>(stored);
  }

  std::string_view text(std::size_t offset, std::size_t length) const {
    if (offset > bytes_.size() || length > bytes_.size() - offset)
      throw Error("it is cut off within its header");
    return bytes_.substr(offset, length);
  }

 private:
  std::string_view bytes_;
  std::endian order_;
};

// Stores `value` as a little-endian T, as item `index` of an array that starts at `offset`.
template <class T>
void put(std::string& bytes, std::size_t offset, auto value, std::size_t index = 0) {
  const auto stored = std::bit_cast<std::array<char, sizeof(T)>>(static_cast<T>(value));
  bytes.replace(offset + index * sizeof(T), sizeof(T), stored.data(), sizeof(T));
}

template <class T>
void append(std::string& bytes, auto value) {
  put<T>(bytes, bytes.size(), value);
}

}  // namespace voxmill::internal::io
