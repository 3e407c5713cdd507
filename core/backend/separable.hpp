#pragma once

#include <array>
#include <vector>

#include "backend/marching_filter.hpp"

namespace voxmill::internal::backend {

// One 1D kernel for each axis, with its centre at index n / 2. {1} leaves an axis alone.
using SeparableKernel = PerAxis<std::vector<double>>;

// Filters along x, then y, then z. Kernels may be of any length, even longer than their axis. It
// raises the alarm.
class SeparableFilter {
 public:
  // The sum, or the length, of the convolutions with up to three kernels. On a GPU it may take a
  // volume of scratch space, and with several kernels one more on either device.
  SeparableFilter(Device& device, Extent extent, const std::vector<SeparableKernel>& terms,
                  Boundary boundary, Gathering kind = Gathering::sum);
  // For any job but a dense one or a median.
  SeparableFilter(Device& device, Extent extent, WindowJob job,
                  const SeparableFilter* sharing_scratch_with = nullptr);
  static WindowJob job_of(Extent extent, const std::vector<SeparableKernel>& terms,
                          Boundary boundary, Gathering kind = Gathering::sum);

  // For two different fields of the filter's extent, with rows like those of whole buffers. Takes
  // no more device memory.
  void apply(ConstField source, Field target);

 private:
  void apply_on_cpu(ConstField source, Field target);
  void prepare_gpu(Extent extent);
  void apply_on_gpu(ConstField source, Field target);

  Device* device_;
  WindowJob job_;
  std::unique_ptr<MarchingFilter> marching_;
  std::shared_ptr<std::array<Buffer, 2>> scratch_;
  Buffer weights_;  // a row for each term and axis
};

}  // namespace voxmill::internal::backend
