#include "ops/deconvolution/exhibits.hpp"

#include <algorithm>
#include <cmath>

namespace voxmill::internal::ops {

Exhibit exhibit_of(std::string name, const Stack& stack, Point through) {
  constexpr Index widest = 512;
  const auto cut = [&](int across) {
    Box box;
    for (int axis = 0; axis < 3; ++axis) {
      box.extent[axis] = axis == across ? 1 : std::min(stack.extent[axis], widest);
      box.corner[axis] = std::clamp<Index>(through[axis] - box.extent[axis] / 2, 0,
                                           stack.extent[axis] - box.extent[axis]);
    }
    return std::make_shared<const Volume>(psf_volume({stack[box]}, {}));
  };
  return {std::move(name), cut(0), cut(1)};
}

Stack residual_of(const Stack& image, const Stack& predicted, const Observation& observation) {
  return {
      image.extent, [image, predicted, &observation](Box box, Index stride) {
        Psf residual = image.read(box, stride);
        const Psf light = predicted.read(box, stride);
        for (std::size_t i = 0; i < light.values.size(); ++i) {
          float& value = residual.values[i];
          const float expected =
              std::max(light.values[i] + observation.pedestal, 0.01F * observation.mean);
          const bool counts = !is_left_out(value) && value < observation.saturation && expected > 0;
          value = counts ? (value - observation.dark_level - expected) / std::sqrt(expected) : 0;
        }
        return residual;
      }};
}

}  // namespace voxmill::internal::ops
