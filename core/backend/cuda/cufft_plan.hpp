#pragma once

#include <cuda_runtime_api.h>
#include <cufft.h>

#include "base/size.hpp"
#include "data/extent.hpp"

namespace voxmill::internal::backend::cuda {

// Loads the library, which is not linked.
bool has_cufft();

// An out-of-place real transform of a 3D grid, whose work area is supplied by the caller.
class CufftPlan {
 public:
  // The strides are those of a real row and of a complex one, in their own elements.
  CufftPlan(cufftType type, Extent grid, Index real_stride, Index complex_stride,
            cudaStream_t stream);
  CufftPlan(const CufftPlan&) = delete;
  CufftPlan& operator=(const CufftPlan&) = delete;
  ~CufftPlan();

  Bytes work_size() const { return work_size_; }
  void set_work_area(void* area) const;

  void forward(const float* input, void* spectrum) const;
  // Destroys `spectrum`.
  void inverse(void* spectrum, float* output) const;

 private:
  CufftPlan();

  cufftHandle handle_ = 0;
  Bytes work_size_;
};

}  // namespace voxmill::internal::backend::cuda
