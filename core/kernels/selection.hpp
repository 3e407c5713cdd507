#pragma once

#include "kernels/maths.hpp"

// Sorting without branches, for float or a SIMD vector of floats. The templates unfold into
// networks of minima and maxima, from which the compiler drops whatever is not used.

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

// The value of rank n / 2 in two sorted runs together. However the lower half is shared between
// them, its largest value is at least that, and for the right share it is that.
template <class T, int Long, int Short>
VOXMILL_SHARED T median_of(const Values<T, Long>& core, const Values<T, Short>& slab) {
  constexpr int rank = (Long + Short) / 2;
  T median = core.at[rank];
  VOXMILL_UNROLLED
  for (int i = 0; i < Short; ++i)
    median = lesser(median, greater(core.at[rank - 1 - i], slab.at[i]));
  return median;
}

template <int Count, class Run>
VOXMILL_SHARED auto all_merged(const Run* runs) {
  if constexpr (Count == 1) {
    return runs[0];
  } else {
    return merged(all_merged<Count / 2>(runs), all_merged<Count - Count / 2>(runs + Count / 2));
  }
}

// Calls store(i, median of the 2 Reach + 1 slabs around i) for i in [0, count), where load(i) gives
// a slab's values. Two neighbouring outputs share the merging of all slabs but one each.
template <int Reach = 1, class Load, class Store>
VOXMILL_SHARED void march_medians(int count, const Load& load, const Store& store) {
  using Slab = decltype(load(0));
  // Large slabs are sorted again, for want of registers to keep them in.
  constexpr bool keeps_slabs = Reach == 1 || sizeof(Slab) <= 9 * sizeof(Slab::at[0]);
  Slab behind[Reach];
  decltype(merged(Slab(), Slab())) pairs[Reach];
  behind[0] = sorted(load(-Reach));
  VOXMILL_UNROLLED
  for (int k = 1; k < Reach; ++k) {
    behind[k] = sorted(load(2 * k - Reach));
    pairs[k - 1] = merged(sorted(load(2 * k - Reach - 1)), behind[k]);
  }
  Slab first = sorted(load(Reach - 1));
  for (int i = 0; i < count; i += 2) {
    const Slab second = sorted(load(i + Reach));
    pairs[Reach - 1] = merged(first, second);
    const auto core = all_merged<Reach>(pairs);
    store(i, median_of(core, keeps_slabs ? behind[0] : sorted(load(i - Reach))));
    first = sorted(load(smaller(i + 1, count - 1) + Reach));
    if (i + 1 < count) store(i + 1, median_of(core, first));
    VOXMILL_UNROLLED
    for (int k = 1; k < Reach; ++k) {
      behind[k - 1] = behind[k];
      pairs[k - 1] = pairs[k];
    }
    behind[Reach - 1] = second;
  }
}

}  // namespace voxmill::internal::kernels
