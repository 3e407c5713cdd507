#pragma once

#include "kernels/maths.hpp"

// Sorting without branches, for float or a SIMD vector of floats. The templates unfold into
// networks of minima and maxima, from which the compiler drops whatever is not used.

#ifdef __CUDA_ARCH__
#define VOXMILL_UNROLLED _Pragma("unroll")
#elif defined(__CUDACC__)
#define VOXMILL_UNROLLED
#else
#define VOXMILL_UNROLLED _Pragma("GCC unroll 16")
#endif

namespace voxmill::internal::kernels {

// One instruction each on either device, for values that are not NaN.
template <class T>
VOXMILL_SHARED T lesser(T a, T b) {
#ifdef __CUDA_ARCH__
  return fminf(a, b);
#else
  return a < b ? a : b;
#endif
}

template <class T>
VOXMILL_SHARED T greater(T a, T b) {
#ifdef __CUDA_ARCH__
  return fmaxf(a, b);
#else
  return a > b ? a : b;
#endif
}

template <class T, int Count>
struct Values {
  T at[Count > 0 ? Count : 1];

  template <int First, int Step, int Taken = (Count - First + Step - 1) / Step>
  VOXMILL_SHARED Values<T, Taken> slice() const {
    Values<T, Taken> part{};
    VOXMILL_UNROLLED
    for (int i = 0; i < Taken; ++i) part.at[i] = at[First + i * Step];
    return part;
  }
};

// Batcher's odd-even merge of two sorted runs.
template <class T, int M, int N>
VOXMILL_SHARED Values<T, M + N> merged(const Values<T, M>& a, const Values<T, N>& b) {
  if constexpr (M == 0) {
    return b;
  } else if constexpr (N == 0) {
    return a;
  } else if constexpr (M == 1 && N == 1) {
    return {{lesser(a.at[0], b.at[0]), greater(a.at[0], b.at[0])}};
  } else {
    constexpr int odd_count = M / 2 + N / 2;
    constexpr int even_count = M + N - odd_count;
    const auto evens = merged(a.template slice<0, 2>(), b.template slice<0, 2>());
    const auto odds = merged(a.template slice<1, 2>(), b.template slice<1, 2>());
    Values<T, M + N> all;
    all.at[0] = evens.at[0];
    VOXMILL_UNROLLED
    for (int i = 0; i < (M + N - 1) / 2; ++i) {
      all.at[2 * i + 1] = lesser(odds.at[i], evens.at[i + 1]);
      all.at[2 * i + 2] = greater(odds.at[i], evens.at[i + 1]);
    }
    if constexpr (even_count == odd_count) all.at[M + N - 1] = odds.at[odd_count - 1];
    if constexpr (even_count == odd_count + 2) all.at[M + N - 1] = evens.at[even_count - 1];
    return all;
  }
}

template <class T, int N>
VOXMILL_SHARED Values<T, N> sorted(const Values<T, N>& values) {
  if constexpr (N == 1) {
    return values;
  } else {
    return merged(sorted(values.template slice<0, 1, N / 2>()),
                  sorted(values.template slice<N / 2, 1>()));
  }
}

// The median of two sorted runs together. However the lower half is shared between them, its
// largest value is at least the median, and for the right share it is the median.
template <class T>
VOXMILL_SHARED T median_of(const Values<T, 18>& pair, const Values<T, 9>& plane) {
  constexpr int rank = 27 / 2;
  T median = pair.at[rank];
  VOXMILL_UNROLLED
  for (int i = 0; i < 9; ++i) median = lesser(median, greater(pair.at[rank - 1 - i], plane.at[i]));
  return median;
}

// Calls store(i, median of planes i - 1, i and i + 1) for i in [0, count), where load(i) gives the
// nine values of a plane. Each plane is sorted once, and two neighbouring outputs share one merge.
template <class Load, class Store>
VOXMILL_SHARED void march_medians(int count, const Load& load, const Store& store) {
  auto before = sorted(load(-1));
  auto first = sorted(load(0));
  for (int i = 0; i < count; i += 2) {
    const auto second = sorted(load(i + 1));
    const auto after = sorted(load(smaller(i + 2, count)));
    const auto pair = merged(first, second);
    store(i, median_of(pair, before));
    if (i + 1 < count) store(i + 1, median_of(pair, after));
    before = second;
    first = after;
  }
}

}  // namespace voxmill::internal::kernels
