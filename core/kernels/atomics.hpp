#pragma once

#include "kernels/maths.hpp"

#ifndef __CUDA_ARCH__
#include <atomic>
#include <bit>
#endif

// Bits, and memory that many threads change at once. None of it orders any other access.

namespace voxmill::internal::kernels {

using Bits = unsigned;
using WideBits = unsigned long long;

#ifdef __CUDA_ARCH__
#define VOXMILL_ON_GPU_ELSE(gpu, cpu) gpu
#else
#define VOXMILL_ON_GPU_ELSE(gpu, cpu) cpu
#endif

VOXMILL_SHARED int count_ones(Bits bits) {
  return VOXMILL_ON_GPU_ELSE(__popc, std::popcount)(bits);
}
// Both for bits that are not 0.
VOXMILL_SHARED int lowest_one(Bits bits) {
  return VOXMILL_ON_GPU_ELSE(__ffs(static_cast<int>(bits)) - 1, std::countr_zero(bits));
}
VOXMILL_SHARED int highest_one(Bits bits) {
  return 31 - VOXMILL_ON_GPU_ELSE(__clz(static_cast<int>(bits)), std::countl_zero(bits));
}

VOXMILL_SHARED WideBits bits_of(double value) {
  return static_cast<WideBits>(
      VOXMILL_ON_GPU_ELSE(__double_as_longlong, std::bit_cast<long long>)(value));
}

// A number that sorts as the float does, and is never 0 for a finite one.
VOXMILL_SHARED Bits sort_key(float value) {
  const Bits bits = VOXMILL_ON_GPU_ELSE(__float_as_uint, std::bit_cast<Bits>)(value);
  return bits ^ ((bits >> 31U) != 0 ? ~0U : 1U << 31U);
}
VOXMILL_SHARED float of_sort_key(Bits key) {
  return VOXMILL_ON_GPU_ELSE(__uint_as_float,
                             std::bit_cast<float>)(key ^ ((key >> 31U) != 0 ? 1U << 31U : ~0U));
}

template <class T>
VOXMILL_SHARED T atomic_load(T& place) {
  return VOXMILL_ON_GPU_ELSE(*static_cast<volatile T*>(&place),
                             std::atomic_ref(place).load(std::memory_order_relaxed));
}

template <class T>
VOXMILL_SHARED void atomic_store(T& place, T value) {
  VOXMILL_ON_GPU_ELSE(*static_cast<volatile T*>(&place) = value,
                      std::atomic_ref(place).store(value, std::memory_order_relaxed));
}

// Those that give a value give the one that was there before.
template <class T>
VOXMILL_SHARED T atomic_add(T& place, T value) {
  return VOXMILL_ON_GPU_ELSE(atomicAdd(&place, value),
                             std::atomic_ref(place).fetch_add(value, std::memory_order_relaxed));
}

template <class T>
VOXMILL_SHARED T atomic_replace(T& place, T expected, T value) {
#ifdef __CUDA_ARCH__
  return atomicCAS(&place, expected, value);
#else
  std::atomic_ref(place).compare_exchange_strong(expected, value, std::memory_order_relaxed);
  return expected;
#endif
}

template <class T>
VOXMILL_SHARED void atomic_raise(T& place, T value) {
#ifdef __CUDA_ARCH__
  if (place < value) atomicMax(&place, value);
#else
  for (T seen = atomic_load(place); seen < value;) {
    const T was = atomic_replace(place, seen, value);
    seen = was == seen ? value : was;
  }
#endif
}

}  // namespace voxmill::internal::kernels
