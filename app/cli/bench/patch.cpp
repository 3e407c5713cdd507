#include "cli/bench/patch.hpp"

#include <algorithm>

namespace voxmill::internal::cli {
namespace {

Point point_at(Index index, Extent extent) {
  return {index / (extent.y * extent.x), index / extent.x % extent.y, index % extent.x};
}

}  // namespace

Extent extent_of(const Taps& taps) {
  return {std::ssize(taps.z), std::ssize(taps.y), std::ssize(taps.x)};
}

Taps flipped(Taps taps) {
  for (int axis = 0; axis < 3; ++axis) std::ranges::reverse(taps[axis]);
  return taps;
}

Patch::Patch(const Volume& volume, Point centre, Extent size, Boundary boundary, Index channel)
    : extent(size) {
  const ConstStridedView view = volume.view(0, channel);
  for (Index i = 0; i < size.count(); ++i) {
    Point p = point_at(i, size);
    for (int axis = 0; axis < 3; ++axis)
      p[axis] = source_index(centre[axis] + p[axis] - size[axis] / 2, view.extent[axis], boundary);
    values.push_back(p.z == outside || p.y == outside || p.x == outside ? 0 : value_at(view, p));
  }
}

Patch Patch::convolved(const Taps& taps) const {
  Patch result = *this;
  for (int axis = 0; axis < 3; ++axis) {
    const Patch source = result;
    const Point strides{source.extent.y * source.extent.x, source.extent.x, 1};
    const Index last = std::ssize(taps[axis]) - 1;
    result.extent[axis] -= last;
    result.values.assign(static_cast<std::size_t>(result.extent.count()), 0);
    for (Index i = 0; i < result.extent.count(); ++i) {
      const Point p = point_at(i, result.extent);
      const double* first = &source.values[p.z * strides.z + p.y * strides.y + p.x];
      double sum = 0;
      for (Index tap = 0; tap <= last; ++tap)
        sum += taps[axis][last - tap] * first[tap * strides[axis]];
      result.values[i] = sum;
    }
  }
  return result;
}

}  // namespace voxmill::internal::cli
