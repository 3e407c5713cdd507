#include <algorithm>
#include <cmath>

#include "backend/loops.hpp"
#include "kernels/deconvolution.hpp"
#include "ops/deconvolution/problem.hpp"

namespace voxmill::internal::ops {
namespace {

// The level of the darkest parts: the first percentile of the means of patches. Single voxels would
// put it several noise levels too low.
float darkest_level(Device& device, ConstField image) {
  Extent patch;
  Extent count;
  for (int axis = 0; axis < 3; ++axis) {
    patch[axis] = std::clamp<Index>(image.extent[axis] / 4, 1, axis == 0 ? 4 : 8);
    count[axis] = std::min<Index>(image.extent[axis] / patch[axis], 32);
  }
  const Buffer on_device = device.allocate(count);
  generate(device, on_device.field(), PatchMeans{image, patch, count});
  Volume means({Shape::of(count)}, DType::float32);
  device.download(on_device, means.view());
  const std::span<float> values = means.floats();
  const auto percentile = values.begin() + std::ssize(values) / 100;
  std::ranges::nth_element(values, percentile);
  return *percentile;
}

}  // namespace

std::string place_of(const Item& item) {
  return (item.first_channel > 0 ? fmt::format(" in channel {}", item.first_channel) : "") +
         (item.time_point > 0 ? fmt::format(" at time point {}", item.time_point) : "");
}

Observation observe(Device& device, const Item& item, const Background& background,
                    Monitor& monitor) {
  const ConstField image = item.field();
  const float level =
      background.automatic ? darkest_level(device, image) : static_cast<float>(background.level);
  const Tally signal = reduce(device, image.extent, TallySignal{image, level});
  const auto count = static_cast<double>(image.extent.count());
  // The input is about to be refused, if it is checked at all.
  if (!std::isfinite(signal.sum)) return {level, signal.sum, NAN, NAN};
  if (background.automatic) {
    monitor.notice(fmt::format("the background{} is {}; {} voxels below it are treated as zero",
                               place_of(item), level, signal.negative));
  } else if (signal.negative > 0 && level == 0) {
    monitor.warning(
        fmt::format("{} negative voxels{} are treated as zero", signal.negative, place_of(item)));
  } else if (signal.negative > 0) {
    monitor.warning(fmt::format(
        "{} voxels{} ({:.3g}%) lie below the background and are treated as zero", signal.negative,
        place_of(item), 100 * static_cast<double>(signal.negative) / count));
  }
  return {level, signal.sum, static_cast<float>(signal.sum / count), signal.max};
}

}  // namespace voxmill::internal::ops
