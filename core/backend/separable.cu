#include "backend/cuda/loops.cuh"
#include "backend/separable.hpp"

namespace voxmill::internal {
namespace {

struct FilterAlongAxis {
  static constexpr int batch = 1;

  ConstField source;
  ConstField weights;
  Index first;
  Index stride;
  int axis;
  Boundary boundary;

  VOXMILL_SHARED float operator()(Point p) const {
    const Index position = p[axis];
    const Index length = source.extent[axis];
    const Index start = position + first;
    const Index count = weights.extent.x;
    const float* line = &source[p] - position * stride;
    float sum = 0;
    if (start >= 0 && start + count <= length) {
      for (Index k = 0; k < count; ++k) sum += weights.data[k] * line[(start + k) * stride];
      return sum;
    }
    for (Index k = 0; k < count; ++k) {
      const Index from = source_index(start + k, length, boundary);
      if (from != outside) sum += weights.data[k] * line[from * stride];
    }
    return sum;
  }
};

}  // namespace

void SeparableFilter::apply_on_gpu(ConstField source, Field target) {
  int passes_left = 0;
  for (int axis = 0; axis < 3; ++axis) passes_left += weights_[axis] ? 1 : 0;
  if (passes_left == 0) device_->copy(source, target);
  for (int axis = 2; axis >= 0; --axis) {
    if (!weights_[axis]) continue;
    const Field output = --passes_left % 2 == 0 ? target : scratch_.field();
    const Point strides{source.plane_stride, source.row_stride, 1};
    cuda::generate(
        *device_, output,
        FilterAlongAxis{source, weights_[axis], taps_[axis].first, strides[axis], axis, boundary_});
    source = output;
  }
}

}  // namespace voxmill::internal
