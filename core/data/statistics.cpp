#include "data/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "base/parallel.hpp"
#include "data/visit_dtype.hpp"

namespace voxmill::internal::data {
namespace {

template <class T>
Statistics one_by_one(const std::byte* row, Index step, Index count) {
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

// Integers add up exactly in any order, which lets the compiler use vectors.
template <class T>
Statistics of_dense_integers(const std::byte* row, Index count) {
  using Sum = std::conditional_t<sizeof(T) < 4, std::int32_t, std::int64_t>;
  constexpr Index without_overflow = 1 << 15;
  T low = std::numeric_limits<T>::max();
  T high = std::numeric_limits<T>::min();
  double total = 0;
  for (Index start = 0; start < count; start += without_overflow) {
    Sum sum = 0;
    for (Index x = start, end = std::min(count, start + without_overflow); x < end; ++x) {
      T value{};
      std::memcpy(&value, row + x * sizeof value, sizeof value);
      low = std::min(low, value);
      high = std::max(high, value);
      sum += value;
    }
    total += static_cast<double>(sum);
  }
  return {static_cast<double>(low), static_cast<double>(high), total, count};
}

// The sum is not finite if a value is not.
Statistics of_dense_floats(const std::byte* row, Index count) {
  using Floats = float __attribute__((vector_size(16)));
  using Doubles = double __attribute__((vector_size(16)));
  constexpr Index lanes = 4;
  Floats low = Floats{} + INFINITY;
  Floats high = -low;
  Doubles front{};
  Doubles back{};
  const Index whole = count / lanes * lanes;
  for (Index x = 0; x < whole; x += lanes) {
    Floats values;
    std::memcpy(&values, row + x * sizeof(float), sizeof values);
    low = low < values ? low : values;
    high = high > values ? high : values;
    front += Doubles{values[0], values[1]};
    back += Doubles{values[2], values[3]};
  }
  Statistics result = one_by_one<float>(row + whole * sizeof(float), sizeof(float), count - whole);
  result.merge({std::min({low[0], low[1], low[2], low[3]}),
                std::max({high[0], high[1], high[2], high[3]}),
                (front + back)[0] + (front + back)[1], whole});
  return result;
}

template <class T>
Statistics row_statistics(const std::byte* row, Index step, Index count) {
  if (step == sizeof(T) && count > 0) {
    if constexpr (std::is_integral_v<T> && sizeof(T) <= 4) return of_dense_integers<T>(row, count);
    if constexpr (std::is_same_v<T, float>) {
      if (const Statistics all = of_dense_floats(row, count); std::isfinite(all.sum)) return all;
    }
  }
  return one_by_one<T>(row, step, count);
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

}  // namespace voxmill::internal::data
