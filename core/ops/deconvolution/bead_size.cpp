#include "ops/deconvolution/bead_size.hpp"

#include <cmath>

#include "backend/devices.hpp"
#include "backend/field_tools.hpp"
#include "ops/deconvolution/problem.hpp"

namespace voxmill::internal::ops {
namespace {

// Even one that is smaller than a voxel keeps its width.
Psf sphere(PerAxis<double> diameter) {
  constexpr Index points = 21;
  constexpr Index middle = points / 2;
  Extent extent;
  for (int axis = 0; axis < 3; ++axis)
    extent[axis] = 2 * static_cast<Index>(std::ceil(diameter[axis] / 2)) + 1;
  // Each point is shared among its three nearest voxels so as to keep its mean and mean square.
  Psf bead({extent.z + 2, extent.y + 2, extent.x + 2});
  for_each_point({points, points, points}, [&](Point p) {
    if (std::hypot(p.z - middle, p.y - middle, p.x - middle) > points / 2.0) return;
    for_each_point({3, 3, 3}, [&](Point neighbour) {
      double weight = 1;
      Point to;
      for (int axis = 0; axis < 3; ++axis) {
        const double at = static_cast<double>(p[axis] - middle) / points * diameter[axis];
        const double part = at - std::round(at);
        const auto side = static_cast<double>(neighbour[axis] - 1);
        weight *= side == 0 ? 1 - part * part : part * (part + side) / 2;
        to[axis] = bead.extent[axis] / 2 + std::lround(at + side);
      }
      bead[to] += static_cast<float>(weight);
    });
  });
  return bead;
}

}  // namespace

void remove_bead_size(Psf& image, const Lengths& diameter, const Geometry& grid, Monitor& monitor) {
  PerAxis<double> voxels = diameter.in_voxels(grid, "bead-diameter");
  const PerAxis<double> width = half_maximum_widths(image);
  if (voxels.y > 1.15 * width.y && voxels.x > 1.15 * width.x) {
    throw Error(
        "--bead-diameter is {:.3g} voxels, and the beads' images are only {:.3g} wide. Check its "
        "unit and the voxel size",
        voxels.x, width.x);
  }
  for (int axis = 0; axis < 3; ++axis)
    voxels[axis] = std::min(voxels[axis], static_cast<double>(image.extent[axis] - 1));
  Psf bead = sphere(voxels);
  normalise(bead);

  const auto cpu = open_device({DeviceKind::cpu}, monitor);
  const Buffer observed = uploaded(*cpu, image.view());
  const auto solver = make_richardson_lucy(*cpu,
                                           {.method = DeconvolutionMethod::rl,
                                            .edges = Edges::zero,
                                            .image = image.extent,
                                            .psf = bead.extent,
                                            .iterations = 12,
                                            .zeros = Zeros::data},
                                           {bead});
  Monitor silent;
  solver->start({.channels = {observed}}, silent);
  for (; !solver->finished(); monitor.throw_if_cancelled()) solver->step(silent);
  image = downloaded(*cpu, solver->result()[0]);
  normalise(image);
}

}  // namespace voxmill::internal::ops
