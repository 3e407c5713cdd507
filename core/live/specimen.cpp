#include "live/specimen.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "base/parallel.hpp"
#include "exec/executor.hpp"

namespace voxmill::internal::live {
namespace {

using Position = PerAxis<double>;

constexpr Extent specimen_extent(64, 256, 256);
constexpr float background = 4;

Geometry geometry_of(Extent extent) {
  return {.shape = Shape::of(extent), .spacing = {0.1, 0.1, 0.1}, .unit = "um"};
}

// Draws a soft-edged sphere's surface; with a radius of zero, that is a dot.
void draw_shell(Volume& volume, Position centre, double radius, double thickness,
                float brightness) {
  const Extent extent = volume.extent();
  const double reach = radius + 3 * thickness;
  Point low;
  Point high;
  for (int axis = 0; axis < 3; ++axis) {
    low[axis] = std::max<Index>(std::lround(centre[axis] - reach), 0);
    high[axis] = std::min<Index>(std::lround(centre[axis] + reach), extent[axis] - 1);
  }
  const std::span<float> voxels = volume.floats();
  for (Index z = low.z; z <= high.z; ++z) {
    for (Index y = low.y; y <= high.y; ++y) {
      for (Index x = low.x; x <= high.x; ++x) {
        const double distance =
            std::hypot(static_cast<double>(z) - centre.z, static_cast<double>(y) - centre.y,
                       static_cast<double>(x) - centre.x);
        const double off = (distance - radius) / thickness;
        float& voxel = voxels[(z * extent.y + y) * extent.x + x];
        voxel =
            std::max(voxel, background + brightness * static_cast<float>(std::exp(-off * off / 2)));
      }
    }
  }
}

Volume draw_truth() {
  Volume truth(geometry_of(specimen_extent), DType::float32);
  std::ranges::fill(truth.floats(), background);
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): the picture should not change
  const auto between = [&](double low, double high) {
    return low + (high - low) * static_cast<double>(random()) / std::mt19937::max();
  };
  const auto somewhere = [&](double depth) {
    return Position{32 + between(-depth, depth), between(24, 232), between(24, 232)};
  };

  for (int i = 0; i < 16; ++i) {
    const Position centre = somewhere(5);
    draw_shell(truth, centre, between(7, 17), 1.0, 500);
  }
  for (int i = 0; i < 14; ++i) {
    Position at = somewhere(3);
    double heading = between(0, 2 * std::numbers::pi);
    const double climb = between(-0.03, 0.03);
    double bend = 0;
    for (int step = 0; step < 420; ++step) {
      draw_shell(truth, at, 0, 1.1, 1100);
      bend = 0.97 * bend + between(-0.004, 0.004);
      heading += bend;
      at = {at.z + climb, at.y + 0.5 * std::sin(heading), at.x + 0.5 * std::cos(heading)};
    }
  }
  for (int i = 0; i < 120; ++i) draw_shell(truth, somewhere(14), 0, 1.3, 1500);
  return truth;
}

Volume draw_psf() {
  constexpr Extent extent(29, 19, 19);
  constexpr Position sigma{3.6, 2.2, 2.2};
  Volume psf(geometry_of(extent), DType::float32);
  double sum = 0;
  for (Index i = 0; i < extent.count(); ++i) {
    const Point p{i / (extent.y * extent.x), i / extent.x % extent.y, i % extent.x};
    double exponent = 0;
    for (int axis = 0; axis < 3; ++axis)
      exponent += std::pow(static_cast<double>(p[axis] - extent.centre()[axis]) / sigma[axis], 2);
    psf.floats()[i] = static_cast<float>(std::exp(-exponent / 2));
    sum += psf.floats()[i];
  }
  for (float& tap : psf.floats()) tap /= static_cast<float>(sum);
  return psf;
}

void add_photon_noise(Volume& volume) {
  const Index plane = volume.extent().y * volume.extent().x;
  parallel_for(volume.extent().z, 1, [&](Index begin, Index end) {
    for (Index z = begin; z < end; ++z) {
      std::mt19937 random(static_cast<unsigned>(z));
      for (float& voxel : volume.floats().subspan(z * plane, plane)) {
        voxel = static_cast<float>(std::poisson_distribution<int>(std::max(voxel, 1e-3F))(random));
      }
    }
  });
}

}  // namespace

Specimen make_specimen(Device& device, Monitor& monitor) {
  const auto truth = std::make_shared<const Volume>(draw_truth());
  const Arguments blur{{"kernel", std::make_shared<const Volume>(draw_psf())}};
  const VolumeArgument clean = apply(device, "convolve", blur, truth, {}, monitor);
  Volume blurred(clean->geometry(), clean->floats());
  add_photon_noise(blurred);
  return {Volume(truth->geometry(), truth->floats()), draw_psf(), std::move(blurred)};
}

}  // namespace voxmill::internal::live
