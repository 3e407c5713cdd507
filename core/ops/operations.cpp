#include "ops/operations.hpp"

#include "base/text.hpp"

// The tests define this to add operations of their own.
#ifndef VOXMILL_MORE_OPERATIONS
#define VOXMILL_MORE_OPERATIONS(entry)
#endif

// One line per operation, in the order that menus and help show them. Each is defined in its own
// file as `OperationType NAME_operation()`.
// clang-format off
#define VOXMILL_OPERATIONS(entry) \
  entry(deconvolve)               \
  entry(psf)                      \
  entry(prepare_psf)              \
  entry(convolve)                 \
  entry(gaussian)                 \
  entry(median)                   \
  entry(minimum)                  \
  entry(maximum)                  \
  entry(opening)                  \
  entry(closing)                  \
  entry(tv_denoise)               \
  entry(difference_of_gaussians)  \
  entry(laplacian_of_gaussian)    \
  entry(gradient)                 \
  entry(gradient_magnitude)       \
  entry(band_pass)                \
  entry(sharpen)                  \
  entry(power_spectrum)           \
  entry(subtract_background)      \
  entry(correct_bleaching)        \
  entry(normalize)                \
  entry(arithmetic)               \
  entry(calculate)                \
  entry(generate)                 \
  entry(evolve)                   \
  entry(diffuse)                  \
  entry(advect)                   \
  entry(gvf)                      \
  entry(resample)                 \
  entry(deskew)                   \
  entry(crop)                     \
  entry(project)                  \
  entry(select)                   \
  entry(merge)                    \
  entry(register)                 \
  entry(stabilize)                \
  entry(align_channels)           \
  entry(stitch)                   \
  entry(threshold)                \
  entry(fill_holes)               \
  entry(label)                    \
  entry(distance)                 \
  entry(watershed)                \
  entry(paint)                    \
  entry(mesh)                     \
  entry(measure)                  \
  entry(spots)                    \
  entry(fsc)                      \
  entry(resolution)               \
  entry(compare)                  \
  VOXMILL_MORE_OPERATIONS(entry)
// clang-format on

namespace voxmill::internal::ops {

#define VOXMILL_DECLARE(name) OperationType name##_operation();
VOXMILL_OPERATIONS(VOXMILL_DECLARE)

const std::vector<OperationType>& operations() {
#define VOXMILL_CALL(name) name##_operation(),
  static const std::vector<OperationType> all{VOXMILL_OPERATIONS(VOXMILL_CALL)};
  return all;
}

const OperationType& operation_named(std::string_view name) {
  std::vector<std::string> names;
  for (const OperationType& type : operations()) {
    if (type.name == name) return type;
    names.push_back(type.name);
  }
  throw UsageError("there is no operation '{}'.{}", name, suggestion(name, names));
}

}  // namespace voxmill::internal::ops
