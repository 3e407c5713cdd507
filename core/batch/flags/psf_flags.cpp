#include "batch/flags/psf_flags.hpp"

#include <algorithm>

#include "ops/psf/beads.hpp"
#include "batch/flags/read_flags.hpp"
#include "data/statistics.hpp"

namespace voxmill::internal::batch {

Geometry VoxelFlag::boundless_image() const {
  const ReadOptions voxel = ReadFlags{.spacing = spacing}.options();
  const PerAxis<double> size = voxel.spacing.value_or(PerAxis<double>{});
  constexpr Index boundless = 1 << 19;
  return {.shape = Shape::of({boundless, boundless, boundless}),
          .spacing = {size.z, size.y, size.x},
          .unit = voxel.spacing_unit};
}

BeadFlags::Average BeadFlags::average(const Volume& stack, Monitor& monitor) const {
  std::optional<Extent> size;
  if (sides) size.emplace(sides->z, sides->y, sides->x);
  if (stack.shape().t > 1) {
    throw Error("the input has {} time points, and must have one. If they are planes, use --axes",
                stack.shape().t);
  }
  if (const Index count = statistics_of(stack).not_finite; count > 0) {
    throw Error(
        "the input holds NaN or infinity in {} of its voxels. Replace them first, with 'voxmill "
        "convert --replace-nan VALUE'",
        count);
  }
  std::vector<Psf> channels;
  std::vector<std::string> notes;
  Extent largest;
  for (Index c = 0; c < stack.shape().c; ++c) {
    BeadAverage average = average_beads(stack.view(0, c), size, monitor);
    notes.push_back(fmt::format("Beads:      {} used of {} found, on a background of {:.4g}",
                                average.used, average.found, average.background));
    for (int axis = 0; axis < 3; ++axis)
      largest[axis] = std::max(largest[axis], average.psf.extent[axis]);
    channels.push_back(std::move(average.psf));
  }
  for (Psf& channel : channels) {
    PerAxis<Sampling> padded;
    for (int axis = 0; axis < 3; ++axis)
      padded[axis] = {largest[axis], static_cast<double>(channel.extent.centre()[axis])};
    channel = resampled(channel, padded);
  }
  if (!size) trim_margins(channels);
  return {std::move(channels), std::move(notes)};
}

}  // namespace voxmill::internal::batch
