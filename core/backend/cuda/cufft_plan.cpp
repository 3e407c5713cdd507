#include "backend/cuda/cufft_plan.hpp"

#include <array>

#include "base/error.hpp"

namespace voxmill::internal::cuda {
namespace {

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

CufftPlan::CufftPlan() { check_fft(cufftCreate(&handle_)); }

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
  check_fft(cufftSetAutoAllocation(handle_, 0));
  check_fft(cufftMakePlanMany64(handle_, 3 - flat, &sides.at(flat), &input.at(flat), 1,
                                grid.rows() * input[2], &output.at(flat), 1,
                                grid.rows() * output[2], type, 1, &size));
  check_fft(cufftSetStream(handle_, stream));
  work_size_ = Bytes(static_cast<Index>(size));
}

CufftPlan::~CufftPlan() { cufftDestroy(handle_); }

void CufftPlan::set_work_area(void* area) const { check_fft(cufftSetWorkArea(handle_, area)); }

void CufftPlan::forward(const float* input, void* spectrum) const {
  check_fft(cufftExecR2C(handle_, const_cast<float*>(input), static_cast<cufftComplex*>(spectrum)));
}

void CufftPlan::inverse(void* spectrum, float* output) const {
  check_fft(cufftExecC2R(handle_, static_cast<cufftComplex*>(spectrum), output));
}

}  // namespace voxmill::internal::cuda
