#include "ops/deconvolution/sample.hpp"

#include <algorithm>
#include <cmath>

namespace voxmill::internal::ops {
namespace {

constexpr Index sample_voxels = 1 << 20;
constexpr Index sample_planes = 48;
constexpr Index cell_width = 8;

Extent sample_extent(Extent stack) {
  if (stack.count() <= sample_voxels) return stack;
  Extent sample(std::min(stack.z, std::max(sample_planes, sample_voxels / (stack.y * stack.x))), 1,
                1);
  const Index area = sample_voxels / sample.z;
  sample.y = std::min(stack.y, std::max(static_cast<Index>(std::sqrt(area)), area / stack.x));
  sample.x = std::min(stack.x, area / sample.y);
  return sample;
}

float quantile(std::vector<float> values, double share) {
  const auto at =
      values.begin() + static_cast<Index>(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, at);
  return *at;
}

// How far each cell rises above the usual level. A cap keeps one bright speck from counting for
// much.
Psf signal_in(const Psf& rows) {
  Psf cells({rows.extent.z, rows.extent.y, divide_up(rows.extent.x, cell_width)});
  for_each_point(rows.extent, [&](Point p) {
    if (is_finite(rows[p])) cells[{p.z, p.y, p.x / cell_width}] += rows[p] / cell_width;
  });
  const float usual = quantile(cells.values, 0.5);
  const float cap = quantile(cells.values, 0.999);
  for (float& value : cells.values) value = std::sqrt(std::clamp(value, usual, cap) - usual);
  return cells;
}

// Each cell becomes the sum of the window that starts there.
Psf window_sums(const Psf& cells, int axis, Index length) {
  Extent starts = cells.extent;
  starts[axis] -= length - 1;
  Psf sums(starts);
  for_each_point(starts, [&](Point p) {
    Point from = p;
    for (; from[axis] < p[axis] + length; ++from[axis]) sums[p] += cells[from];
  });
  return sums;
}

}  // namespace

Stack Stack::on(Device& device, ConstField field) {
  return {field.extent, [&device, field](Box box, Index stride) {
            ConstField part = field.crop(box);
            if (stride == 1) return downloaded(device, part);
            // A GPU copies only planes that lie a whole number of rows apart.
            Psf rows(box.extent);
            const Extent plane(1, box.extent.y, box.extent.x);
            for (Index z = 0; z < box.extent.z; ++z) {
              const Index pitch = stride * field.row_stride;
              device.download({part.row(z * stride, 0), plane, pitch, pitch * plane.y},
                              rows.view().crop({{z, 0, 0}, plane}));
            }
            return rows;
          }};
}

Stack Stack::of(ConstStridedView view) {
  return {view.extent, [view](Box box, Index stride) {
            ConstStridedView part = view.crop(box);
            part.strides.z = part.strides.z * stride;
            part.strides.y = part.strides.y * stride;
            return Psf(part);
          }};
}

Box informative_part(const Stack& stack) {
  const Extent whole = stack.extent;
  Box part{{}, sample_extent(whole)};
  if (part.extent == whole) return part;
  const auto rows_at = [&](Index stride) {
    return Extent(divide_up(whole.z, stride), divide_up(whole.y, stride), whole.x);
  };
  Index stride = 2;
  while (rows_at(stride).count() > 2 * sample_voxels && rows_at(stride).rows() > 1) ++stride;
  Psf scores = signal_in(stack.read({{}, rows_at(stride)}, stride));
  const Extent cell(stride, stride, cell_width);
  for (int axis = 0; axis < 3; ++axis)
    scores = window_sums(scores, axis, std::max<Index>(part.extent[axis] / cell[axis], 1));
  for (int axis = 0; axis < 3; ++axis)
    part.corner[axis] =
        std::min(brightest(scores)[axis] * cell[axis], whole[axis] - part.extent[axis]);
  return part;
}

std::vector<Box> scattered_parts(Extent stack) {
  if (sample_extent(stack) == stack) return {};
  const Extent size(std::min<Index>(stack.z, 8), std::min<Index>(stack.y, 32),
                    std::min<Index>(stack.x, 32));
  std::vector<Box> parts;
  for_each_point({2, 4, 4}, [&](Point p) {
    parts.push_back(
        {{p.z * (stack.z - size.z), p.y * (stack.y - size.y) / 3, p.x * (stack.x - size.x) / 3},
         size});
  });
  return parts;
}

}  // namespace voxmill::internal::ops
