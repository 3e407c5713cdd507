#include "backend/cpu/simd.hpp"

namespace voxmill::internal::backend::cpu {
namespace {

#ifdef __x86_64__
unsigned float_mode() { return __builtin_ia32_stmxcsr(); }
void set_float_mode(unsigned mode) { __builtin_ia32_ldmxcsr(mode); }
#else
unsigned float_mode() { return 0; }
void set_float_mode(unsigned) {}
#endif

constexpr unsigned flush_and_read_as_zero = 0x8040;

}  // namespace

int simd_width() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 4;
  const bool avx512 = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw");
  return avx512 ? 16 : 8;
#else
  return 4;
#endif
}

std::string_view simd_name() {
  if (simd_width() == 16) return "AVX-512";
  return simd_width() == 8 ? "AVX2" : "128-bit SIMD";
}

FlushSubnormals::FlushSubnormals() : saved_(float_mode()) {
  set_float_mode(saved_ | flush_and_read_as_zero);
}

FlushSubnormals::~FlushSubnormals() { set_float_mode(saved_); }

}  // namespace voxmill::internal::backend::cpu
