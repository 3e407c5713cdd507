#include "io/checksum.hpp"

#include <atomic>
#include <bit>
#include <cstring>

#include "base/parallel.hpp"
#include "data/visit_dtype.hpp"

namespace voxmill::internal::io {
namespace {

// SplitMix64's output function, of each value as a double and of its place in the volume.
template <class T>
std::uint64_t row_checksum(const std::byte* values, Index stride, Index count, Index first) {
  constexpr std::uint64_t golden = 0x9E3779B97F4A7C15;
  std::uint64_t sum = 0;
  std::uint64_t place = static_cast<std::uint64_t>(first) * golden;
  for (Index x = 0; x < count; ++x) {
    T value;
    std::memcpy(&value, values + x * stride, sizeof value);
    place += golden;
    std::uint64_t z = std::bit_cast<std::uint64_t>(static_cast<double>(value)) + place;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
    sum += z ^ (z >> 31);
  }
  return sum;
}

}  // namespace

std::uint64_t checksum_of(const ConstBlock& part, const Shape& volume) {
  const auto of_row =
      visit_dtype(part.dtype, [](auto zero) { return &row_checksum<decltype(zero)>; });
  const Index width = part.region.size[axis_x];
  const Index5 places = dense_strides(sides_of(volume), DType::uint8, memory_order);
  const Grid rows(part.region, {1, 1, 1, 1, width}, memory_order, part.region.start);
  std::atomic<std::uint64_t> total = 0;
  parallel_for(rows.count(), grain_for(width), [&](Index begin, Index end) {
    std::uint64_t sum = 0;
    for (Index row = begin; row < end; ++row) {
      const Index5 start = rows.whole_cell(row).start;
      Index first = 0;
      for (const std::size_t axis : memory_order) first += start[axis] * places[axis];
      sum += of_row(part.at(start), part.strides[axis_x], width, first);
    }
    total += sum;
  });
  return total;
}

std::uint64_t checksum_of(std::string_view text) {
  return row_checksum<std::uint8_t>(std::as_bytes(std::span(text)).data(), 1, std::ssize(text), 0);
}

}  // namespace voxmill::internal::io
