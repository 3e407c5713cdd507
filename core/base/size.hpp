#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>

#include "base/index.hpp"

namespace voxmill::internal::base {

// An amount of memory. It converts neither to nor from Index, so bytes and voxels cannot be mixed.
class Bytes {
 public:
  constexpr Bytes() = default;
  constexpr explicit Bytes(std::int64_t count) : count_(count) {}

  constexpr std::int64_t count() const { return count_; }
  constexpr std::size_t as_size_t() const { return static_cast<std::size_t>(count_); }

  friend constexpr auto operator<=>(Bytes, Bytes) = default;
  friend constexpr Bytes operator+(Bytes a, Bytes b) { return Bytes(a.count_ + b.count_); }
  friend constexpr Bytes operator-(Bytes a, Bytes b) { return Bytes(a.count_ - b.count_); }
  friend constexpr Bytes operator*(Bytes a, Index times) { return Bytes(a.count_ * times); }
  friend constexpr Index operator/(Bytes a, Bytes b) { return a.count_ / b.count_; }

 private:
  std::int64_t count_ = 0;
};

template <class T>
inline constexpr Bytes bytes_of{static_cast<std::int64_t>(sizeof(T))};

constexpr Bytes mebibytes(std::int64_t count) { return Bytes(count << 20); }

constexpr Bytes round_up(Bytes value, Bytes multiple) {
  return Bytes(round_up(value.count(), multiple.count()));
}

// Throws Error if a factor is negative or the product does not fit in 63 bits.
Index checked_product(std::initializer_list<Index> factors);

// "512 B", "1.5 GiB"
std::string to_string(Bytes bytes);

}  // namespace voxmill::internal::base
