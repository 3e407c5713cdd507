#pragma once

#include <array>
#include <string_view>

#include "data/shape.hpp"

namespace voxmill::internal::io {

// One value for each of t, c, z, y and x, in that order.
using Index5 = std::array<Index, 5>;
inline constexpr std::string_view axis_letters = "tczyx";
inline constexpr std::size_t axis_t = 0;
inline constexpr std::size_t axis_c = 1;
inline constexpr std::size_t axis_z = 2;
inline constexpr std::size_t axis_y = 3;
inline constexpr std::size_t axis_x = 4;

// The five axes from the slowest to the fastest.
using AxisOrder = std::array<std::size_t, 5>;
inline constexpr AxisOrder memory_order{axis_t, axis_c, axis_z, axis_y, axis_x};
// From distinct letters such as "zcyx". The axes that are left out come first.
AxisOrder order_of(std::string_view letters);

constexpr Index5 sides_of(const Shape& shape) {
  return {shape.t, shape.c, shape.z, shape.y, shape.x};
}
constexpr Shape shape_of(const Index5& sides) {
  return {sides[0], sides[1], sides[2], sides[3], sides[4]};
}

// A box in all five axes.
struct Region {
  Index5 start{};
  Index5 size{1, 1, 1, 1, 1};

  static Region whole(const Shape& shape) { return {{}, sides_of(shape)}; }
  static Region of(Index t, Index c, const Box& box) {
    return {{t, c, box.corner.z, box.corner.y, box.corner.x}, sides_of(Shape::of(box.extent))};
  }
  Box box() const {
    return {{start[axis_z], start[axis_y], start[axis_x]}, shape_of(size).extent()};
  }
  Index end(std::size_t axis) const { return start[axis] + size[axis]; }
  Index count() const { return shape_of(size).count(); }
  friend bool operator==(const Region&, const Region&) = default;
};

// Has a count of 0 if the two do not meet.
Region overlap(const Region& a, const Region& b);

// The cells of a regular grid that meet a region, numbered along `order`.
class Grid {
 public:
  // One cell has its corner at `anchor`, which may not lie past the region's.
  Grid(const Region& region, const Index5& cell, const AxisOrder& order = memory_order,
       const Index5& anchor = {});

  Index count() const { return shape_of(cells_).count(); }
  Region whole_cell(Index number) const;
  // The part of that cell within the region.
  Region operator[](Index number) const { return overlap(whole_cell(number), region_); }

 private:
  Region region_;
  Index5 cell_;
  AxisOrder order_;
  Index5 first_{};
  Index5 cells_{};
};

// How a file is best walked through.
struct Traversal {
  AxisOrder order = memory_order;
  // What is decoded or encoded as one.
  Index5 chunk{1, 1, 1, 1, 1};
  // One compressed stream: going back means starting again, or is impossible when writing.
  bool sequential = false;
};

// Whether time points and channels can be taken one by one, with little that is handled in vain.
bool suits_items(const Traversal& traversal, const Shape& shape);

// Cuts a region into pieces of whole chunks: as large as `voxels` allows, and at least one chunk.
Grid pieces_of(const Region& region, const Traversal& traversal, Index voxels);

}  // namespace voxmill::internal::io
