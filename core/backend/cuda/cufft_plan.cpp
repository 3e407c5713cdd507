#include "backend/cuda/cufft_plan.hpp"

#include <dlfcn.h>

#include <array>

#include "base/error.hpp"

namespace voxmill::internal::backend::cuda {
namespace {

// The library is nearly 300 MB, and nearly all grids do without it.
void* cufft_library() {
  static void* const library =
      dlopen(fmt::format("libcufft.so.{}", CUFFT_VER_MAJOR).c_str(), RTLD_LAZY);
  return library;
}

template <class Function>
Function* cufft_function(const char* name) {
  void* found = cufft_library() ? dlsym(cufft_library(), name) : nullptr;
  if (found == nullptr) {
    throw Error("libcufft.so.{} was not found. Install CUDA's cuFFT, or use --device cpu",
                CUFFT_VER_MAJOR);
  }
  return reinterpret_cast<Function*>(found);
}

#define VOXMILL_CUFFT(name) cufft_function<decltype(name)>(#name)

void check_fft(cufftResult status) {
  if (status == CUFFT_SUCCESS) return;
  cudaGetLastError();
  if (status == CUFFT_ALLOC_FAILED) {
    throw OutOfMemory(
        "not enough GPU memory to plan the FFT. Work on a smaller part of the volume, or use "
        "--device cpu");
  }
  throw Error("cuFFT failed with error {}. --device cpu works without it",
              static_cast<int>(status));
}

}  // namespace

bool has_cufft() { return cufft_library() != nullptr; }

CufftPlan::CufftPlan() { check_fft(VOXMILL_CUFFT(cufftCreate)(&handle_)); }

// Delegating makes the destructor run if planning throws.
CufftPlan::CufftPlan(cufftType type, Extent grid, Index real_stride, Index complex_stride,
                     cudaStream_t stream)
    : CufftPlan() {
  std::array<long long, 3> sides{grid.z, grid.y, grid.x};
  std::array<long long, 3> real{grid.z, grid.y, real_stride};
  std::array<long long, 3> complex{grid.z, grid.y, complex_stride};
  int flat = 0;
  while (flat < 2 && sides.at(flat) == 1) ++flat;
  auto& input = type == CUFFT_R2C ? real : complex;
  auto& output = type == CUFFT_R2C ? complex : real;
  std::size_t size = 0;
  check_fft(VOXMILL_CUFFT(cufftSetAutoAllocation)(handle_, 0));
  check_fft(VOXMILL_CUFFT(cufftMakePlanMany64)(handle_, 3 - flat, &sides.at(flat), &input.at(flat),
                                               1, grid.rows() * input[2], &output.at(flat), 1,
                                               grid.rows() * output[2], type, 1, &size));
  check_fft(VOXMILL_CUFFT(cufftSetStream)(handle_, stream));
  work_size_ = Bytes(static_cast<Index>(size));
}

// NOLINTNEXTLINE(bugprone-exception-escape): the constructor found the library
CufftPlan::~CufftPlan() { VOXMILL_CUFFT(cufftDestroy)(handle_); }

void CufftPlan::set_work_area(void* area) const {
  check_fft(VOXMILL_CUFFT(cufftSetWorkArea)(handle_, area));
}

void CufftPlan::forward(const float* input, void* spectrum) const {
  check_fft(VOXMILL_CUFFT(cufftExecR2C)(handle_, const_cast<float*>(input),
                                        static_cast<cufftComplex*>(spectrum)));
}

void CufftPlan::inverse(void* spectrum, float* output) const {
  check_fft(VOXMILL_CUFFT(cufftExecC2R)(handle_, static_cast<cufftComplex*>(spectrum), output));
}

}  // namespace voxmill::internal::backend::cuda
