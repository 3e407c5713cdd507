#pragma once

#include <vector>

#include "backend/device.hpp"
#include "kernels/boundary.hpp"

namespace voxmill::internal::backend {

// One 1D kernel for each axis, with its centre at index n / 2. {1} leaves an axis alone.
using SeparableKernel = PerAxis<std::vector<double>>;

// out[i] is the sum of weights[k] * in[i + first + k].
struct AxisTaps {
  Index first = 0;
  std::vector<float> weights;

  Index count() const { return std::ssize(weights); }
  bool is_identity() const { return first == 0 && count() == 1 && weights[0] == 1; }
};

// The same memory, with y and z swapped.
template <class T>
FieldOf<T> turned(const FieldOf<T>& field) {
  return {field.data,
          {field.extent.y, field.extent.z, field.extent.x},
          field.plane_stride,
          field.row_stride};
}

// Convolves along x, then y, then z. Kernels may be of any length, even longer than their axis.
class SeparableFilter {
 public:
  // On a GPU it takes a volume of scratch space, unless it can share that of another filter.
  SeparableFilter(Device& device, Extent extent, const SeparableKernel& kernel, Boundary boundary,
                  const SeparableFilter* other = nullptr);

  // For two different whole buffers of the filter's extent. Takes no more device memory.
  void apply(ConstField source, Field target);

 private:
  void apply_on_gpu(ConstField source, Field target);

  Device* device_;
  Boundary boundary_;
  PerAxis<AxisTaps> taps_;
  std::shared_ptr<Buffer> scratch_;
};

}  // namespace voxmill::internal::backend
