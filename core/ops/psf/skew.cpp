#include "ops/psf/skew.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace voxmill::internal::ops {
namespace {

constexpr double radians_per_degree = std::numbers::pi / 180;

// The scan's direction: along the shifted axis, and across the planes.
std::pair<double, double> scan_of(double degrees) {
  const double radians = degrees * radians_per_degree;
  return {std::copysign(std::cos(radians), degrees), std::abs(std::sin(radians))};
}

}  // namespace

Point Shear::source_of(Point p, Extent extent) const {
  const double shift = per_plane * static_cast<double>(p.z - extent.centre().z);
  p[axis] = modulo(p[axis] - std::lround(shift), extent[axis]);
  return p;
}

Psf Shear::straightened(ConstStridedView stack) const {
  Psf result(stack);
  if (per_plane == 0) return result;
  constexpr Index margin = 4;
  const Extent extent = stack.extent;
  Extent padded(1, extent.y, extent.x);
  padded[axis] += 2 * margin;
  for (Index z = 0; z < extent.z; ++z) {
    Psf plane(padded);
    for_each_point(padded, [&](Point p) {
      Point at{z, p.y, p.x};
      at[axis] -= margin;
      plane[p] = result[source_of(at, extent)];
    });
    const double shift = per_plane * static_cast<double>(z - extent.centre().z);
    PerAxis<Sampling> sampling{{},
                               {extent.y, static_cast<double>(padded.centre().y)},
                               {extent.x, static_cast<double>(padded.centre().x)}};
    sampling[axis].centre -= shift - std::round(shift);
    std::ranges::copy(resampled(plane, sampling).values, &result[{z, 0, 0}]);
  }
  return result;
}

void Skew::check(const Geometry& grid) const {
  if (along && !angle) throw UsageError("--skew-along needs --skew-angle");
  if (!angle) return;
  if (std::abs(*angle) < 1)
    throw UsageError("--skew-angle must not be under 1 degree, where the scan has no depth");
  if (!grid.calibrated())
    throw Error(
        "--skew-angle needs the voxel size, with the scan's step as z. Give it with --spacing");
}

Shear Skew::shear(const Geometry& grid) const {
  if (!angle) return {};
  return {axis(), scan_of(*angle).first * grid.voxel_size().z / grid.voxel_size()[axis()]};
}

Geometry Skew::upright(Geometry grid) const {
  if (angle) grid.spacing.z = grid.voxel_size().z * scan_of(*angle).second;
  return grid;
}

Geometry Skew::stated_in(Geometry grid) const {
  if (!angle) return grid;
  const auto [shift, depth] = scan_of(*angle);
  grid.directions = {
      {axis() == 2 ? shift : 0, axis() == 1 ? shift : 0, depth}, {0, 1, 0}, {1, 0, 0}};
  return grid;
}

Extent Skew::sheared(Extent upright, const Geometry& grid) const {
  const double travel = std::abs(shear(grid).per_plane) * static_cast<double>(upright.centre().z);
  if (travel > 1e4)
    throw Error(
        "the skewed PSF would be too large. Check the voxel size, whose z is the scan's step");
  upright[axis()] += 2 * static_cast<Index>(std::ceil(travel - 1e-6));
  return upright;
}

Psf Skew::sheared(const Psf& upright, const Geometry& grid) const {
  if (!angle) return upright;
  const Extent extent = upright.extent;
  const Point centre = extent.centre();
  Psf result(sheared(extent, grid));
  for (Index z = 0; z < extent.z; ++z) {
    PerAxis<Sampling> sampling{{},
                               {result.extent.y, static_cast<double>(centre.y)},
                               {result.extent.x, static_cast<double>(centre.x)}};
    sampling[axis()].centre += shear(grid).per_plane * static_cast<double>(z - centre.z);
    const Psf plane =
        resampled(Psf(upright.view().crop({{z, 0, 0}, {1, extent.y, extent.x}})), sampling);
    std::ranges::transform(plane.values, &result[{z, 0, 0}],
                           [](float value) { return std::max(value, 0.0F); });
  }
  return result;
}

Skew skew_stated_by(const Geometry& grid) {
  const WorldVector z = grid.direction(0);
  for (const PlaneAxis along : {PlaneAxis::x, PlaneAxis::y}) {
    const WorldVector other = grid.direction(along == PlaneAxis::x ? 2 : 1);
    const double cosine = std::inner_product(z.begin(), z.end(), other.begin(), 0.0);
    if (std::abs(cosine) < 1e-3) continue;
    return {std::copysign(std::acos(std::min(std::abs(cosine), 1.0)), cosine) / radians_per_degree,
            along};
  }
  return {};
}

}  // namespace voxmill::internal::ops
