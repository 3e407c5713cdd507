#pragma once

#include <cstring>
#include <type_traits>

#include "kernels/boundary.hpp"
#include "kernels/field.hpp"
#include "kernels/selection.hpp"

// Rules that make one value from a box of voxels. T is float, or a SIMD vector that holds the
// results for neighbours in x.

namespace voxmill::internal::kernels {

// The source, moved by `shift`, and continued past its edges.
struct Extend {
  static constexpr bool raises_alarm = true;

  ConstField source;
  Point shift;
  Boundary boundary;

  VOXMILL_SHARED float operator()(Point p) const {
    const Point from{source_index(p.z - shift.z, source.extent.z, boundary),
                     source_index(p.y - shift.y, source.extent.y, boundary),
                     source_index(p.x - shift.x, source.extent.x, boundary)};
    return from.z == outside || from.y == outside || from.x == outside ? 0 : source[from];
  }
};

template <class T>
VOXMILL_SHARED T lanes_at(const float* at) {
  if constexpr (std::is_same_v<T, float>) {
    return *at;
  } else {
    T lanes;
    std::memcpy(&lanes, at, sizeof lanes);
    return lanes;
  }
}

template <class T, class Visit>
VOXMILL_SHARED void for_each_value(const ConstField& window, const Visit& visit) {
  for (int z = 0; z < static_cast<int>(window.extent.z); ++z) {
    for (int y = 0; y < static_cast<int>(window.extent.y); ++y) {
      const float* row = window.row(z, y);
      for (int x = 0; x < static_cast<int>(window.extent.x); ++x) visit(lanes_at<T>(row + x));
    }
  }
}

template <class T>
VOXMILL_SHARED bool any_below(T low, T high) {
  if constexpr (std::is_same_v<T, float>) {
    return low < high;
  } else {
    bool any = false;
    for (unsigned lane = 0; lane < sizeof(T) / sizeof(float); ++lane) any |= low[lane] < high[lane];
    return any;
  }
}

// The value of rank n / 2. Each round halves a range that holds it and snaps the new end to a value
// that occurs, so a window of any size needs no storage and about log2(n) rounds.
struct WindowMedian {
  // Some twenty rounds of six instructions for each value.
  static double work(Extent window) { return 120 * static_cast<double>(window.count()); }

  template <class T>
  VOXMILL_SHARED T over(const ConstField& window) const {
    const Index half = window.extent.count() / 2;
    const auto rank = static_cast<float>(half);
    T low = lanes_at<T>(window.data);
    T high = low;
    for_each_value<T>(window, [&](T value) {
      low = lesser(low, value);
      high = greater(high, value);
    });
    while (any_below(low, high)) {
      const T middle = greater(low * 0.5F + high * 0.5F, low);
      const T pivot = middle < high ? middle : low;
      T count{};
      T below = low;
      T above = high;
      for_each_value<T>(window, [&](T value) {
        count += value <= pivot ? T{} + 1 : T{};
        below = greater(below, value <= pivot ? value : low);
        above = lesser(above, value <= pivot ? high : value);
      });
      high = count > rank ? below : high;
      low = count > rank ? low : above;
    }
    return low;
  }
};

struct alignas(16) Tap {
  Index offset;  // from the window's corner, in elements
  float weight;
  float unused = 0;
};

struct WindowSum {
  const Tap* taps;
  int count;

  double work(Extent) const { return 6.0 * count; }

  template <class T>
  VOXMILL_SHARED T over(const ConstField& window) const {
    T sum{};
    for (int i = 0; i < count; ++i) {
      const Tap tap = taps[i];
      sum += tap.weight * lanes_at<T>(window.data + tap.offset);
    }
    return sum;
  }
};

// Applies one of the rules above to the box of `size` that has its corner at p.
template <class Rule>
struct Windowed {
  static constexpr int batch = 1;
  static constexpr bool raises_alarm = true;

  ConstField extended;
  Extent size;
  Rule rule;

  double work() const { return rule.work(size); }

  template <class T = float>
  VOXMILL_SHARED T operator()(Point p) const {
    return rule.template over<T>({&extended[p], size, extended.row_stride, extended.plane_stride});
  }
};

}  // namespace voxmill::internal::kernels
