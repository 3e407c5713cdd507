#pragma once

#include "backend/convolver.hpp"
#include "backend/device.hpp"
#include "kernels/summary.hpp"

namespace voxmill::internal::backend {

void fill(Device& device, Field field, float value);
void replace_not_finite(Device& device, Field field, float replacement);
Index count_not_finite(Device& device, ConstField field);
Summary summarise(Device& device, ConstField field);

// The same memory as twice as many floats a row, for transfers.
inline Field as_floats(FieldOf<Complex> field) {
  return {&field.data->re,
          {field.extent.z, field.extent.y, 2 * field.extent.x},
          2 * field.row_stride,
          2 * field.plane_stride};
}

Buffer uploaded(Device& device, ConstStridedView source);

// Writes the spectrum of a host kernel of any size, whose voxel `centre` causes no shift.
void transform_kernel(Device& device, Convolver& convolver, ConstStridedView kernel, Point centre,
                      const Spectrum& spectrum);

}  // namespace voxmill::internal::backend
