#pragma once

#include <cstdint>
#include <type_traits>

namespace voxmill {

// The sides of a volume, slowest first. Each channel and time point is processed alone, except that
// a vector field is three channels: its x, y and z components.
struct Shape {
  std::int64_t z = 1;
  std::int64_t y = 1;
  std::int64_t x = 1;
  std::int64_t channels = 1;
  std::int64_t time_points = 1;

  friend bool operator==(const Shape& a, const Shape& b) {
    return a.z == b.z && a.y == b.y && a.x == b.x && a.channels == b.channels &&
           a.time_points == b.time_points;
  }
  friend bool operator!=(const Shape& a, const Shape& b) { return !(a == b); }
};

// The steps between neighbours along each axis, in elements. They may be negative.
struct Strides {
  std::int64_t z = 0;
  std::int64_t y = 0;
  std::int64_t x = 0;
  std::int64_t channel = 0;
  std::int64_t time_point = 0;
};

// Not part of the interface.
namespace detail {

struct Memory {
  const void* data;
  Shape shape;
  Strides strides;
  char kind;  // 'f', 'i' or 'u'
  int size;
  // For a table of rows.
  const void* (*row)(const void* table, std::int64_t z, std::int64_t y);
};

template <class T>
Memory memory_of(const void* data, Shape shape, Strides strides) {
  static_assert(std::is_arithmetic_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8,
                "voxels must be integers, float or double");
  constexpr char integer = std::is_signed_v<T> ? 'i' : 'u';
  return {data, shape, strides, std::is_floating_point_v<T> ? 'f' : integer, sizeof(T), nullptr};
}

inline Strides dense(Shape s) {
  return {s.y * s.x, s.x, 1, s.z * s.y * s.x, s.channels * s.z * s.y * s.x};
}

}  // namespace detail

// Voxels in the caller's host memory, to be read. It owns nothing.
class ConstView {
 public:
  // Back to back, with x fastest.
  template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  ConstView(const T* data, Shape shape) : ConstView(data, shape, detail::dense(shape)) {}

  // `data` is the voxel whose indices are all 0.
  template <class T>
  ConstView(const T* data, Shape shape, Strides strides)
      : memory_(detail::memory_of<T>(data, shape, strides)) {}

  // rows[z][y][x], with each row anywhere. Further channels and time points follow as more planes.
  template <class T>
  ConstView(const T* const* const* rows, Shape shape)
      : memory_(detail::memory_of<T>(static_cast<const void*>(rows), shape, {})) {
    memory_.row = [](const void* table, std::int64_t z, std::int64_t y) -> const void* {
      const T* const* plane = static_cast<const T* const* const*>(table)[z];
      return plane == nullptr ? nullptr : plane[y];
    };
  }

  const Shape& shape() const { return memory_.shape; }

 private:
  friend class Operation;

  detail::Memory memory_;
};

// The same, to be written too.
class View : public ConstView {
 public:
  template <class T, std::enable_if_t<std::is_arithmetic_v<T> && !std::is_const_v<T>, int> = 0>
  View(T* data, Shape shape) : ConstView(data, shape) {}

  template <class T, std::enable_if_t<!std::is_const_v<T>, int> = 0>
  View(T* data, Shape shape, Strides strides) : ConstView(data, shape, strides) {}

  template <class T, std::enable_if_t<!std::is_const_v<T>, int> = 0>
  View(T* const* const* rows, Shape shape)
      : ConstView(static_cast<const T* const* const*>(rows), shape) {}
};

}  // namespace voxmill
