// What clang-tidy needs to parse CUDA C++. Clang's own wrapper wants parts of the toolkit that the
// project does not install.
#pragma once

#define __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__
#define __CUDACC__
#include <__clang_cuda_builtin_vars.h>
#include <__clang_cuda_math_forward_declares.h>

#include <cmath>
#include <cstdlib>
#include <memory>
#include <string>

#include <crt/host_defines.h>
#undef __CUDACC__
#undef __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__
#include <cuda_runtime.h>
#undef __grid_constant__
#define __grid_constant__
#define _CUDA_PIPELINE_PRIMITIVES_H_
// Its device half needs the intrinsics, so take the host's.
#include <cuda_fp16.h>
#define __CUDACC__

extern "C" int cudaConfigureCall(dim3 grid, dim3 block, size_t shared = 0, cudaStream_t = nullptr);
extern "C" unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared = 0,
                                                cudaStream_t = nullptr);

__device__ void __pipeline_memcpy_async(void* to, const void* from, size_t size);
__device__ void __pipeline_commit();
__device__ void __pipeline_wait_prior(size_t groups);
__device__ void __syncwarp(unsigned mask = ~0U);
__device__ float fmaf(float a, float b, float c);
__device__ float fminf(float a, float b);
__device__ float fmaxf(float a, float b);
__device__ float hypotf(float a, float b);
__device__ int __ffs(int bits);
__device__ long long __double2ll_rn(double value);
__device__ unsigned long long __umul64hi(unsigned long long a, unsigned long long b);
template <class T>
__device__ T __shfl_sync(unsigned mask, T value, int lane);
template <class T>
__device__ T __ldg(const T* address);
template <class T>
__device__ T __shfl_down_sync(unsigned mask, T value, unsigned distance);
template <class T>
__device__ T __shfl_up_sync(unsigned mask, T value, unsigned distance);
template <class T>
__device__ T atomicAdd(T* address, T value);
template <class T>
__device__ T atomicMin(T* address, T value);
template <class T>
__device__ T atomicMax(T* address, T value);
