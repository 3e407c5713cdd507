#pragma once

#include "backend/separable.hpp"
#include "data/volume.hpp"

// The ways to evaluate a convolution, and the choice among them.

namespace voxmill::internal::ops {

enum class Evaluation { automatic, direct, separable, fft };
inline std::vector<std::string> choice_names(Evaluation) {
  return {"auto", "direct", "separable", "fft"};
}

// Three lines whose product is the kernel to within float32 rounding, if there are any.
std::optional<SeparableKernel> factors_of(ConstStridedView kernel);
// Whether every channel has such factors.
bool is_separable(const Volume& kernel);

struct Weight {
  Point position;
  double value;
};

std::vector<Weight> nonzero_weights(ConstStridedView kernel);

Evaluation cheapest_evaluation(const Volume& kernel, Extent image, Boundary boundary,
                               DeviceKind device);

}  // namespace voxmill::internal::ops
