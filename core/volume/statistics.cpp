#include "volume/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "base/parallel.hpp"
#include "volume/visit_dtype.hpp"

namespace voxmill::internal {
namespace {

template <class T>
Statistics row_statistics(const std::byte* row, Index step, Index count) {
  Statistics result;
  for (Index x = 0; x < count; ++x) {
    T stored{};
    std::memcpy(&stored, row + x * step, sizeof stored);
    const auto value = static_cast<double>(stored);
    if (!std::isfinite(value)) continue;
    result.min = std::min(result.min, value);
    result.max = std::max(result.max, value);
    result.sum += value;
    ++result.finite;
  }
  result.not_finite = count - result.finite;
  return result;
}

}  // namespace

void Statistics::merge(const Statistics& other) {
  min = std::min(min, other.min);
  max = std::max(max, other.max);
  sum += other.sum;
  finite += other.finite;
  not_finite += other.not_finite;
}

Statistics statistics_of(ConstStridedView view) {
  // Fixed chunks, merged in order, give the same sum on any number of threads.
  const Index rows_per_chunk = grain_for(view.extent.x);
  const Index chunks = divide_up(view.extent.rows(), rows_per_chunk);
  std::vector<Statistics> parts(static_cast<std::size_t>(chunks));
  parallel_for(chunks, 1, [&](Index begin, Index end) {
    const Index last_row = std::min(end * rows_per_chunk, view.extent.rows());
    for (Index row = begin * rows_per_chunk; row < last_row; ++row) {
      const std::byte* start = view.at({row / view.extent.y, row % view.extent.y, 0});
      parts[row / rows_per_chunk].merge(visit_dtype(view.dtype, [&](auto zero) {
        return row_statistics<decltype(zero)>(start, view.strides.x.count(), view.extent.x);
      }));
    }
  });
  Statistics total;
  for (const Statistics& part : parts) total.merge(part);
  return total;
}

Statistics statistics_of(const Volume& volume) {
  Statistics total;
  for (Index t = 0; t < volume.shape().t; ++t) {
    for (Index c = 0; c < volume.shape().c; ++c) total.merge(statistics_of(volume.view(t, c)));
  }
  return total;
}

}  // namespace voxmill::internal
