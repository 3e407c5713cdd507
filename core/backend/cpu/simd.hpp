#pragma once

#include <string_view>

// SIMD chosen at run time. Code is written once, and inlined into a function that is compiled for
// each instruction set, so no translation unit needs flags of its own.

#ifdef __x86_64__
#define VOXMILL_AVX2 gnu::target("avx2,fma")
#define VOXMILL_AVX512 gnu::target("avx2,fma,avx512f,avx512vl,avx512dq,avx512bw")
#else
#define VOXMILL_AVX2
#define VOXMILL_AVX512
#endif

// Promises that the iterations of the next loop do not depend on each other.
#ifdef __clang__
#define VOXMILL_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define VOXMILL_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace voxmill::internal::backend::cpu {

// Floats in this processor's widest register: 4, 8 or 16.
int simd_width();
std::string_view simd_name();

// `run` takes a closure. `call` is for a table of short functions, whose arguments stay in
// registers.
template <int Width>
struct Simd;

template <>
struct Simd<4> {
  using Vector [[gnu::vector_size(16)]] = float;
  template <auto Function, class... Arguments>
  [[gnu::flatten]] static void call(Arguments... arguments) {
    Function(arguments...);
  }
  template <class Body>
  [[gnu::noinline, gnu::flatten]] static void run(const Body& body) {
    body();
  }
};

template <>
struct Simd<8> {
  using Vector [[gnu::vector_size(32)]] = float;
  template <auto Function, class... Arguments>
  [[gnu::flatten, VOXMILL_AVX2]] static void call(Arguments... arguments) {
    Function(arguments...);
  }
  template <class Body>
  [[gnu::noinline, gnu::flatten, VOXMILL_AVX2]] static void run(const Body& body) {
    body();
  }
};

template <>
struct Simd<16> {
  using Vector [[gnu::vector_size(64)]] = float;
  template <auto Function, class... Arguments>
  [[gnu::flatten, VOXMILL_AVX512]] static void call(Arguments... arguments) {
    Function(arguments...);
  }
  template <class Body>
  [[gnu::noinline, gnu::flatten, VOXMILL_AVX512]] static void run(const Body& body) {
    body();
  }
};

// For plain loops, which are bound by memory before AVX-512 would help.
template <class Body>
void run_vectorised(const Body& body) {
  simd_width() >= 8 ? Simd<8>::run(body) : Simd<4>::run(body);
}

// Treats subnormal floats as zero on this thread while it lives. Iterations drive backgrounds into
// that range, where many processors are a hundred times slower.
class FlushSubnormals {
 public:
  FlushSubnormals();
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;
  ~FlushSubnormals();

 private:
  unsigned saved_;
};

}  // namespace voxmill::internal::backend::cpu
