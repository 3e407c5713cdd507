#include "io/region.hpp"

#include <algorithm>
#include <ranges>

namespace voxmill::internal::io {

AxisOrder order_of(std::string_view letters) {
  AxisOrder order{};
  std::size_t next = 0;
  for (const std::size_t axis : memory_order) {
    if (letters.find(axis_letters[axis]) == std::string_view::npos) order.at(next++) = axis;
  }
  for (const char letter : letters) order.at(next++) = axis_letters.find(letter);
  return order;
}

Region overlap(const Region& a, const Region& b) {
  Region common;
  for (const std::size_t axis : memory_order) {
    common.start[axis] = std::max(a.start[axis], b.start[axis]);
    common.size[axis] = std::max<Index>(std::min(a.end(axis), b.end(axis)) - common.start[axis], 0);
  }
  return common;
}

Grid::Grid(const Region& region, const Index5& cell, const AxisOrder& order, const Index5& anchor)
    : region_(region), cell_(cell), order_(order) {
  for (const std::size_t axis : memory_order) {
    first_[axis] = region.start[axis] - (region.start[axis] - anchor[axis]) % cell[axis];
    cells_[axis] =
        region.size[axis] > 0 ? (region.end(axis) - first_[axis] - 1) / cell[axis] + 1 : 0;
  }
}

Region Grid::whole_cell(Index number) const {
  Region cell{first_, cell_};
  for (const std::size_t axis : std::views::reverse(order_)) {
    cell.start[axis] += number % cells_[axis] * cell_[axis];
    number /= cells_[axis];
  }
  return cell;
}

bool suits_items(const Traversal& traversal, const Shape& shape) {
  const Index5 sides = sides_of(shape);
  Index together = 1;
  Index run = 1;
  for (const std::size_t axis : std::views::reverse(traversal.order)) {
    // Skipping a few voxels costs as much as reading them.
    const bool is_interleaved = run < 512 && run < shape.extent().count();
    if (axis < axis_z)
      together *= is_interleaved ? sides[axis] : std::min(traversal.chunk[axis], sides[axis]);
    else
      run *= sides[axis];
  }
  return !traversal.sequential && together <= 4;
}

Grid pieces_of(const Region& region, const Traversal& traversal, Index voxels) {
  Index5 piece{};
  for (const std::size_t axis : memory_order) {
    piece[axis] = std::clamp<Index>(region.size[axis], 1, traversal.chunk[axis]);
  }
  for (const std::size_t axis : std::views::reverse(traversal.order)) {
    const Index times = std::max<Index>(voxels / shape_of(piece).count(), 1);
    piece[axis] = std::clamp<Index>(region.size[axis], 1, piece[axis] * times);
    if (piece[axis] < region.size[axis]) break;
  }
  return {region, piece, traversal.order, region.start};
}

}  // namespace voxmill::internal::io
