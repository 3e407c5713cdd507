#pragma once

#include "kernels/complex.hpp"

// Forward DFTs of small lengths known at compile time, unrolled so that they stay in registers.

namespace voxmill::internal::kernels {

template <int N>
struct Constant {
  static constexpr int value = N;
  constexpr operator int() const { return N; }
};

// Calls body(Constant<i>) for each i in [Begin, End).
template <int End, int Begin = 0, class Body>
VOXMILL_SHARED void unrolled(const Body& body) {
  if constexpr (Begin < End) {
    body(Constant<Begin>{});
    unrolled<End, Begin + 1>(body);
  }
}

// exp(-2 pi i k / n). By series, since std::cos is not a constant expression.
constexpr Complex root_of_unity(int k, int n) {
  k %= n;
  const double angle = -6.283185307179586476925 * (2 * k > n ? k - n : k) / n;
  double parts[2] = {0, 0};
  double term = 1;
  for (int power = 0; power < 32; ++power) {
    parts[power % 2] += power % 4 < 2 ? term : -term;
    term *= angle / (power + 1);
  }
  return {static_cast<float>(parts[0]), static_cast<float>(parts[1])};
}

template <int K, int N, class T>
VOXMILL_SHARED ComplexOf<T> times_root(const ComplexOf<T>& value) {
  constexpr int k = K % N;
  if constexpr (k == 0) {
    return value;
  } else if constexpr (4 * k == N) {
    return value.times_minus_i();
  } else if constexpr (2 * k == N) {
    return {-value.re, -value.im};
  } else if constexpr (4 * k == 3 * N) {
    return {-value.im, value.re};
  } else {
    constexpr Complex root = root_of_unity(k, N);
    return value * Complex{root.re, root.im};
  }
}

// The length of the inner transforms that a length is split into; `n` itself if it is prime.
constexpr int inner_length(int n) {
  int prime = 2;
  while (n % prime != 0) ++prime;
  int power = prime;
  while (n % (power * prime) == 0) power *= prime;
  if (power < n) return power;
  return n > 4 && prime == 2 ? 4 : prime;
}

template <int N, class T>
VOXMILL_SHARED void dft(ComplexOf<T> (&v)[N]);

// Pairs v[j] with v[N - j], which halves the multiplications.
template <int N, class T>
VOXMILL_SHARED void odd_prime_dft(ComplexOf<T> (&v)[N]) {
  constexpr int pairs = N / 2;
  const ComplexOf<T> first = v[0];
  ComplexOf<T> sums[pairs];
  ComplexOf<T> differences[pairs];
  unrolled<pairs>([&](auto j) {
    sums[j] = v[j + 1] + v[N - 1 - j];
    differences[j] = (v[N - 1 - j] - v[j + 1]).times_minus_i();
    v[0] = v[0] + sums[j];
  });
  unrolled<pairs + 1, 1>([&](auto k) {
    ComplexOf<T> even = first;
    ComplexOf<T> odd{};
    unrolled<pairs>([&](auto j) {
      constexpr Complex root = root_of_unity((decltype(j)::value + 1) * decltype(k)::value, N);
      even = even + sums[j] * root.re;
      odd = j == 0 ? differences[j] * root.im : odd + differences[j] * root.im;
    });
    v[k] = even + odd;
    v[N - k] = even - odd;
  });
}

// The k in [0, a * b) with the given remainders, for coprime a and b.
constexpr int with_remainders(int of_a, int a, int of_b, int b) {
  int k = of_a;
  while (k % b != of_b) k += a;
  return k;
}

// Good and Thomas's split where the factors are coprime, which needs no twiddle factors; Cooley and
// Tukey's otherwise.
template <int A, int B, class T>
VOXMILL_SHARED void composite_dft(ComplexOf<T> (&v)[A * B]) {
  constexpr bool coprime = B % A != 0 && A % B != 0;
  ComplexOf<T> middle[A][B];
  unrolled<B>([&](auto b) {
    ComplexOf<T> column[A];
    unrolled<A>([&](auto a) { column[a] = v[(a * B + b * (coprime ? A : 1)) % (A * B)]; });
    dft<A>(column);
    unrolled<A>([&](auto a) {
      constexpr int turns = coprime ? 0 : decltype(a)::value * decltype(b)::value;
      middle[a][b] = times_root<turns, A * B>(column[a]);
    });
  });
  unrolled<A>([&](auto a) {
    dft<B>(middle[a]);
    unrolled<B>([&](auto b) {
      constexpr int i = decltype(a)::value;
      constexpr int j = decltype(b)::value;
      constexpr int k = coprime ? with_remainders(i, A, j, B) : i + A * j;
      v[k] = middle[i][j];
    });
  });
}

// In place, in natural order.
template <int N, class T>
VOXMILL_SHARED void dft(ComplexOf<T> (&v)[N]) {
  if constexpr (N == 2) {
    const ComplexOf<T> difference = v[0] - v[1];
    v[0] = v[0] + v[1];
    v[1] = difference;
  } else if constexpr (N > 2) {
    constexpr int inner = inner_length(N);
    if constexpr (inner == N) {
      odd_prime_dft<N>(v);
    } else {
      composite_dft<inner, N / inner>(v);
    }
  }
}

// Two real rows go through one transform as its real and imaginary parts. These separate their
// spectra at frequency k, from the joint one at k and -k, and join them again.
template <class T>
struct RowPair {
  ComplexOf<T> first;
  ComplexOf<T> second;

  static VOXMILL_SHARED RowPair separate(const ComplexOf<T>& at_k, const ComplexOf<T>& at_minus_k) {
    const ComplexOf<T> mirrored = at_minus_k.conjugate();
    return {(at_k + mirrored) * 0.5F, (at_k - mirrored).times_minus_i() * 0.5F};
  }
  VOXMILL_SHARED ComplexOf<T> joined_at_k() const { return first - second.times_minus_i(); }
  VOXMILL_SHARED ComplexOf<T> joined_at_minus_k() const {
    return (first + second.times_minus_i()).conjugate();
  }
};

}  // namespace voxmill::internal::kernels
