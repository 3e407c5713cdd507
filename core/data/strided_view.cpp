#include "data/strided_view.hpp"

#include <atomic>
#include <cmath>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <type_traits>
#include <vector>

#include <algorithm>
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "data/visit_dtype.hpp"

namespace voxmill::internal::data {
namespace {

template <class To, class From>
To saturate(From value, Index& clipped) {
  if constexpr (std::is_integral_v<To>) {
    constexpr auto lowest = std::numeric_limits<To>::lowest();
    constexpr auto highest = std::numeric_limits<To>::max();
    // Adding and removing 2^mantissa rounds to even, and unlike rint it needs no call.
    constexpr From shift = 1 / std::numeric_limits<From>::epsilon();
    const From size = std::abs(value);
    const From rounded = size < shift ? std::copysign(size + shift - shift, value) : value;
    constexpr From past_highest = static_cast<From>((highest >> 1) + 1) * 2;
    if (rounded >= static_cast<From>(lowest) && rounded < past_highest) {
      return static_cast<To>(rounded);
    }
    ++clipped;
    return value < 0 ? lowest : highest;
  } else {
    if constexpr (sizeof(To) < sizeof(From)) {
      constexpr From highest = sizeof(To) == 2 ? 65504.0F : std::numeric_limits<float>::max();
      if (std::abs(value) > highest && std::isfinite(value)) {
        ++clipped;
        return static_cast<To>(std::copysign(highest, value));
      }
    }
    return static_cast<To>(value);
  }
}

// The `step == size` branches give the compiler a constant stride to vectorise.
template <class Wide>
void widen(const std::byte* row, DType dtype, Index step, Index count, Wide* out) {
  visit_dtype(dtype, [&](auto zero) {
    const auto loop = [&](auto stride) {
      for (Index x = 0; x < count; ++x) {
        auto value = zero;
        std::memcpy(&value, row + x * stride, sizeof value);
        out[x] = static_cast<Wide>(value);
      }
    };
    constexpr Index size = sizeof zero;
    step == size ? loop(std::integral_constant<Index, size>{}) : loop(step);
  });
}

template <class Wide>
Index narrow(const Wide* in, Index count, std::byte* row, DType dtype, Index step) {
  return visit_dtype(dtype, [&](auto zero) {
    Index clipped = 0;
    const auto loop = [&](auto stride) {
      for (Index x = 0; x < count; ++x) {
        const auto value = saturate<decltype(zero)>(in[x], clipped);
        std::memcpy(row + x * stride, &value, sizeof value);
      }
    };
    constexpr Index size = sizeof zero;
    step == size ? loop(std::integral_constant<Index, size>{}) : loop(step);
    return clipped;
  });
}

// Goes through a row of Wide, which holds every source value exactly.
template <class Wide>
Index convert_rows(const ConstStridedView& source, const StridedView& target, Index begin,
                   Index end) {
  const Index width = source.extent.x;
  std::vector<Wide> wide(static_cast<std::size_t>(width));
  Index clipped = 0;
  for (Index row = begin; row < end; ++row) {
    const Point start{row / source.extent.y, row % source.extent.y, 0};
    widen(source.at(start), source.dtype, source.strides.x.count(), width, wide.data());
    const Index count =
        narrow(wide.data(), width, target.at(start), target.dtype, target.strides.x.count());
    if (count > 0 && is_integer(target.dtype) &&
        std::ranges::any_of(wide, [](Wide value) { return std::isnan(value); })) {
      throw Error(
          "the result holds NaN, which {} has no value for. Write float32 or, if NaN or infinity "
          "is in "
          "the input, use --replace-nan VALUE",
          name_of(target.dtype));
    }
    clipped += count;
  }
  return clipped;
}

Index copy_rows(const ConstStridedView& source, const StridedView& target, Index begin, Index end) {
  const Bytes element = size_of(source.dtype);
  if (source.dtype == target.dtype && source.strides.x == element && target.strides.x == element) {
    for (Index row = begin; row < end; ++row) {
      const Point start{row / source.extent.y, row % source.extent.y, 0};
      std::memcpy(target.at(start), source.at(start), (element * source.extent.x).as_size_t());
    }
    return 0;
  }
  if (element <= Bytes(2) || source.dtype == DType::float32) {
    return convert_rows<float>(source, target, begin, end);
  }
  if (element == Bytes(4) || source.dtype == DType::float64) {
    return convert_rows<double>(source, target, begin, end);
  }
  return convert_rows<long double>(source, target, begin, end);
}

}  // namespace

Index copy_converting(ConstStridedView source, StridedView target) {
  if (source.extent != target.extent) throw std::logic_error("copy between unequal extents");
  // In Fortran order, the rows that share cache lines are neighbours in z.
  const auto z_is_fastest = [](const auto& view) {
    return std::abs(view.strides.z.count()) < std::abs(view.strides.x.count());
  };
  if (z_is_fastest(source) || z_is_fastest(target)) {
    std::swap(source.extent.z, source.extent.y);
    std::swap(source.strides.z, source.strides.y);
    std::swap(target.extent.z, target.extent.y);
    std::swap(target.strides.z, target.strides.y);
  }
  std::atomic<Index> clipped = 0;
  parallel_for(source.extent.rows(), grain_for(source.extent.x),
               [&](Index begin, Index end) { clipped += copy_rows(source, target, begin, end); });
  return clipped;
}

double value_at(ConstStridedView view, Point p) {
  double value = 0;
  widen(view.at(p), view.dtype, 0, 1, &value);
  return value;
}

}  // namespace voxmill::internal::data
