#include "ops/deconvolution/camera.hpp"

#include <algorithm>
#include <cmath>

namespace voxmill::internal::ops {
namespace {

constexpr Index bin_count = 16;

// The mean of 3 x 3 x 3 voxels, and what is left of them after a second difference along each axis,
// which is little but noise.
struct Patch {
  double mean = 0;
  double variance = 0;
};

void add_patches(const Psf& part, const Flaws& flaws, std::vector<Patch>& patches) {
  Extent size;
  Extent corners;
  double gain = 1;
  for (int axis = 0; axis < 3; ++axis) {
    size[axis] = part.extent[axis] < 3 ? 1 : 3;
    corners[axis] = part.extent[axis] - size[axis] + 1;
    gain *= size[axis] == 3 ? 6 : 1;
  }
  const bool is_ample = corners.count() > 1 << 18;
  for_each_point(corners, [&](Point corner) {
    if (is_ample && (corner.z + corner.y + 2 * corner.x) % 4 != 0) return;
    double sum = 0;
    double difference = 0;
    for_each_point(size, [&](Point p) {
      const float value = part[corner + p];
      const bool is_flawed = (flaws.is_padded && value == 0) || value == flaws.saturation;
      sum += is_flawed ? NAN : value;
      difference += (p.z == 1 ? -2.0 : 1) * (p.y == 1 ? -2 : 1) * (p.x == 1 ? -2 : 1) * value;
    });
    if (std::isfinite(sum))
      patches.push_back({sum / static_cast<double>(size.count()), difference * difference / gain});
  });
}

// Of patches with about the same mean. The median keeps edges and hot voxels out.
std::vector<Patch> bins_of(std::vector<Patch>& patches) {
  constexpr double median_of_chi_squared = 0.455;
  std::ranges::sort(patches, {}, &Patch::mean);
  const Index each = std::ssize(patches) / bin_count;
  std::vector<Patch> bins;
  for (Index bin = 0; bin < bin_count; ++bin) {
    const auto own = std::span(patches).subspan(bin * each, each);
    double sum = 0;
    for (const Patch& patch : own) sum += patch.mean;
    std::ranges::nth_element(own, own.begin() + each / 2, {}, &Patch::variance);
    bins.push_back(
        {sum / static_cast<double>(each), own[each / 2].variance / median_of_chi_squared});
  }
  return bins;
}

// variance = gain (mean - zero)
struct Line {
  double gain = 0;
  double zero = 0;
  double zero_error = INFINITY;
};

Line line_through(std::vector<Patch> bins) {
  std::erase_if(bins, [](const Patch& bin) { return !(bin.variance > 0); });
  if (bins.size() < 4) return {};
  // Each variance is known to the same share of itself.
  const auto total = [&](const auto& of) {
    double sum = 0;
    for (const Patch& bin : bins) sum += of(bin) * std::pow(bins[0].variance / bin.variance, 2);
    return sum;
  };
  const double weight = total([](const Patch&) { return 1.0; });
  const double mean = total([](const Patch& bin) { return bin.mean; }) / weight;
  const double variance = total([](const Patch& bin) { return bin.variance; }) / weight;
  const double spread = total([&](const Patch& bin) { return std::pow(bin.mean - mean, 2); });
  const double gain =
      total([&](const Patch& bin) { return (bin.mean - mean) * bin.variance; }) / spread;
  const double scatter = total([&](const Patch& bin) {
                           return std::pow(bin.variance - variance - gain * (bin.mean - mean), 2);
                         }) /
                         static_cast<double>(bins.size() - 2);
  if (!(gain > 3 * std::sqrt(scatter / spread))) return {mean > 0 ? variance / mean : 0};
  const double lever = variance / gain;
  return {gain, mean - lever, std::sqrt(scatter * (1 / weight + lever * lever / spread)) / gain};
}

// Hardly any voxel lies below it, so that clipping there adds no light.
double lowest_usual_value(std::span<const Psf> parts, const Flaws& flaws) {
  std::vector<float> values;
  for (const Psf& part : parts) {
    std::ranges::copy_if(part.values, std::back_inserter(values), [&](float value) {
      return is_finite(value) && (value != 0 || !flaws.is_padded);
    });
  }
  if (values.empty()) return 0;
  const auto at = values.begin() + std::ssize(values) / 200;
  std::ranges::nth_element(values, at);
  return *at;
}

}  // namespace

CameraFit fit_camera(std::span<const Psf> parts, const Flaws& flaws, const Background& background) {
  std::vector<Patch> patches;
  for (const Psf& part : parts) add_patches(part, flaws, patches);
  const double lowest = lowest_usual_value(parts, flaws);
  if (std::ssize(patches) < 32 * bin_count)
    return {{.dark_level = std::min(lowest, background.is_given() ? lowest : 0)}, lowest};
  const std::vector<Patch> bins = bins_of(patches);
  const Line line = line_through(bins);
  const double darkest = bins[0].mean;
  // In a bright stack the line is known too poorly to tell an offset from light.
  const bool is_known = line.zero > 4 * line.zero_error && line.zero < darkest;
  const double zero = is_known ? line.zero : 0;
  Camera camera{line.gain, background.is_given() ? 0 : zero, std::min(zero, lowest)};
  if (background.is_given() && !is_known) {
    const double level = background.automatic ? darkest : background.level;
    camera.dark_level =
        std::min(lowest, std::isfinite(line.zero_error) ? std::max(line.zero, 0.0) : level);
  }
  if (!is_known && darkest > camera.dark_level)
    camera.gain = std::max(camera.gain, bins[0].variance / (darkest - camera.dark_level));
  return {camera, darkest};
}

}  // namespace voxmill::internal::ops
