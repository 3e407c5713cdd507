#include "backend/field_tools.hpp"

#include <algorithm>
#include <numbers>
#include <vector>

#include "backend/loops.hpp"
#include "kernels/pointwise.hpp"

namespace voxmill::internal::backend {
namespace {

// On a periodic grid, taps that lie a whole period apart act as one.
Buffer upload_folded(Device& device, ConstStridedView kernel, Extent grid) {
  const Extent size(std::min(kernel.extent.z, grid.z), std::min(kernel.extent.y, grid.y),
                    std::min(kernel.extent.x, grid.x));
  if (size == kernel.extent) return uploaded(device, kernel);
  std::vector<double> folded(static_cast<std::size_t>(size.count()));
  for (Index z = 0; z < kernel.extent.z; ++z) {
    for (Index y = 0; y < kernel.extent.y; ++y) {
      double* row = &folded[(z % size.z * size.y + y % size.y) * size.x];
      for (Index x = 0; x < kernel.extent.x; ++x) row[x % size.x] += value_at(kernel, {z, y, x});
    }
  }
  return uploaded(device, ConstStridedView::dense(reinterpret_cast<const std::byte*>(folded.data()),
                                                  DType::float64, size));
}

PitchedBuffer<Complex> phase_ramps(Device& device, Extent grid, Point shift) {
  const Index longest = std::max({grid.z, grid.y, grid.x});
  std::vector<Complex> ramps(static_cast<std::size_t>(3 * longest));
  for (int axis = 0; axis < 3; ++axis) {
    for (Index k = 0; k < grid[axis]; ++k) {
      const double turns =
          static_cast<double>(k * shift[axis] % grid[axis]) / static_cast<double>(grid[axis]);
      const double angle = 2 * std::numbers::pi * turns;
      ramps[axis * longest + k] = {static_cast<float>(std::cos(angle)),
                                   static_cast<float>(std::sin(angle))};
    }
  }
  auto buffer = device.allocate<Complex>({1, 3, longest});
  const Field parts = as_floats(buffer.field());
  device.upload(ConstStridedView::dense(reinterpret_cast<const std::byte*>(ramps.data()),
                                        DType::float32, parts.extent),
                parts);
  return buffer;
}

}  // namespace

void fill(Device& device, Field field, float value) { generate(device, field, Fill{value}); }

void replace_not_finite(Device& device, Field field, float replacement) {
  generate(device, field, ReplaceNotFinite{field, replacement});
}

Index count_not_finite(Device& device, ConstField field) {
  return reduce(device, field.extent, CountNotFinite{field}).count;
}

Summary summarise(Device& device, ConstField field) {
  return reduce(device, field.extent, Summarise{field});
}

Buffer uploaded(Device& device, ConstStridedView source) {
  Buffer buffer = device.allocate(source.extent);
  device.upload(source, buffer);
  return buffer;
}

void transform_kernel(Device& device, Convolver& convolver, ConstStridedView kernel, Point centre,
                      const Spectrum& spectrum) {
  // Shifting the spectrum, not the kernel, saves a grid-sized buffer and most of the transform.
  const Buffer taps = upload_folded(device, kernel, convolver.grid().size);
  convolver.transform(taps, spectrum);
  if (spectrum.centre_plane) centre.z = 0;
  const auto ramps = phase_ramps(device, convolver.grid().size, centre);
  generate(device, spectrum.field(), ShiftSpectrum{spectrum, ramps});
}

}  // namespace voxmill::internal::backend
