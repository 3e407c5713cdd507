#include "render/measure.hpp"

#include <algorithm>

#include "backend/loops.hpp"

namespace voxmill::internal::render {
namespace {

constexpr Index histogram_samples = 1 << 17;
constexpr double histogram_bins = 128;
constexpr PerAxis<Vec3> unit_steps{Vec3::along(0), Vec3::along(1), Vec3::along(2)};

std::vector<float> probed(Device& device, const Layer::Channel& channel, Vec3 origin,
                          const PerAxis<Vec3>& steps, bool linear, Extent counts) {
  const Buffer buffer = device.allocate(counts);
  probe(device, channel, origin, steps, linear, buffer);
  std::vector<float> values(static_cast<std::size_t>(counts.count()));
  device.download(buffer, StridedView::dense(reinterpret_cast<std::byte*>(values.data()),
                                             DType::float32, counts));
  return values;
}

std::vector<float> even_sample(Device& device, const Layer::Channel& channel) {
  const Extent extent = channel.texture->extent();
  Extent counts = extent;
  while (counts.count() > histogram_samples) {
    Index& longest = counts[main_axis(counts)];
    longest -= divide_up(longest, 10);
  }
  const Vec3 stride = Vec3(extent) / counts;
  std::vector<float> values =
      probed(device, channel, (stride - Vec3::all(1)) * 0.5,
             {unit_steps.z * stride, unit_steps.y * stride, unit_steps.x * stride}, false, counts);
  std::erase_if(values, [](float value) { return !is_finite(value); });
  return values;
}

Histogram histogram_of(Device& device, const Layer::Channel& channel) {
  std::vector<float> values = even_sample(device, channel);
  if (values.empty()) return {{}, {0}, {}};
  Limits whole{channel.summary.min, channel.summary.max};
  if (whole.low == whole.high) whole = {std::min(whole.low, 0.0), std::max(whole.high, 0.0)};
  if (whole.low == whole.high) whole = {};

  Histogram histogram{whole, {}, whole};
  double bins = histogram_bins;
  // Bins that hold unequal numbers of integers would make a comb.
  if (std::ranges::all_of(values, [](float value) { return value == std::floor(value); })) {
    const double width = std::ceil((whole.high - whole.low + 1) / bins);
    bins = std::ceil((whole.high - whole.low + 1) / width);
    histogram.range = {whole.low - 0.5, whole.low - 0.5 + bins * width};
  }
  histogram.counts.resize(static_cast<std::size_t>(bins));
  const double scale = bins / (histogram.range.high - histogram.range.low);
  for (const float value : values) {
    const double bin = std::clamp((value - histogram.range.low) * scale, 0.0, bins - 1);
    ++histogram.counts[static_cast<std::size_t>(bin)];
  }

  const auto tail = std::ssize(values) / 5000;
  std::ranges::partial_sort(values, values.begin() + tail + 1);
  double low = values[tail];
  std::ranges::partial_sort(values, values.begin() + tail + 1, std::greater{});
  if (low > 0 && low < 1e-4 * values[tail]) low = 0;
  if (values[tail] > low) histogram.automatic = {low, values[tail]};
  return histogram;
}

// The value that parts the counts into the two classes with the most variance between them.
double otsu_threshold(const Histogram& histogram) {
  const std::vector<float>& counts = histogram.counts;
  double total = 0;
  double moment = 0;
  for (std::size_t bin = 0; bin < counts.size(); ++bin) {
    total += counts[bin];
    moment += static_cast<double>(bin) * counts[bin];
  }
  double below = 0;
  double moment_below = 0;
  double best = 0;
  double part = 0.5;
  for (std::size_t bin = 0; bin < counts.size(); ++bin) {
    below += counts[bin];
    moment_below += static_cast<double>(bin) * counts[bin];
    if (below == 0 || below == total) continue;
    const double between =
        std::pow(moment * below - moment_below * total, 2) / (below * (total - below));
    if (between <= best) continue;
    best = between;
    part = static_cast<double>(bin + 1) / static_cast<double>(counts.size());
  }
  return std::lerp(histogram.range.low, histogram.range.high, part);
}

}  // namespace

void probe(Device& device, const Layer::Channel& channel, Vec3 origin, const PerAxis<Vec3>& steps,
           bool linear, Field target) {
  generate(device, target, Probe{channel.voxels(), placement_of({steps, origin}), linear});
}

std::vector<Histogram> histograms_of(Device& device, const Layer& layer) {
  std::vector<Histogram> histograms;
  histograms.reserve(layer.channels.size());
  for (const Layer::Channel& channel : layer.channels) {
    Histogram& histogram = histograms.emplace_back(histogram_of(device, channel));
    histogram.threshold = otsu_threshold(histogram);
  }
  return histograms;
}

Limits limits_of(const ChannelLook& look, const Histogram& histogram) {
  if (look.limits) return *look.limits;
  if (look.map != ColourMap::diverging) return histogram.automatic;
  const double reach = std::max(-histogram.automatic.low, histogram.automatic.high);
  return {-reach, reach};
}

float value_in(Device& device, const Layer::Channel& channel, Vec3 position) {
  return probed(device, channel, position, {}, false, {1, 1, 1})[0];
}

std::vector<float> profile_of(Device& device, const Layer::Channel& channel, Vec3 from, Vec3 to) {
  const Index gaps = std::clamp<Index>(std::llround(4 * length(to - from)), 1, 8192);
  return probed(device, channel, from, {{}, {}, (to - from) * (1 / static_cast<double>(gaps))},
                true, {1, 1, gaps + 1});
}

std::optional<PeakWidth> width_at_half_maximum(std::span<const float> profile) {
  Index peak = -1;
  double lowest = INFINITY;
  for (Index i = 0; i < std::ssize(profile); ++i) {
    if (!is_finite(profile[i])) continue;
    if (peak < 0 || profile[i] > profile[peak]) peak = i;
    lowest = std::min<double>(lowest, profile[i]);
  }
  if (peak < 0) return std::nullopt;
  const double level = (profile[peak] + lowest) / 2;
  const auto crossing = [&](Index way) -> std::optional<double> {
    for (Index i = peak; i + way >= 0 && i + way < std::ssize(profile); i += way) {
      const double inner = profile[i];
      const double outer = profile[i + way];
      if (!std::isfinite(outer)) break;
      if (outer < level)
        return static_cast<double>(i) +
               static_cast<double>(way) * (inner - level) / (inner - outer);
    }
    return std::nullopt;
  };
  const auto left = crossing(-1);
  const auto right = crossing(1);
  if (!left || !right) return std::nullopt;
  return PeakWidth{*left, *right, level};
}

std::optional<Box> clipped_to(const Box& box, Extent extent) {
  Box inside;
  for (int axis = 0; axis < 3; ++axis) {
    inside.corner[axis] = std::max<Index>(box.corner[axis], 0);
    inside.extent[axis] =
        std::min(box.corner[axis] + box.extent[axis], extent[axis]) - inside.corner[axis];
    if (inside.extent[axis] <= 0) return std::nullopt;
  }
  return inside;
}

BoxStatistics statistics_in(Device& device, const Layer::Channel& channel, const Box& box) {
  const auto inside = clipped_to(box, channel.texture->extent());
  if (!inside) return {};
  const Extent extent = inside->extent;
  // Squares taken about a value of the box keep their precision under a large offset.
  const float first = value_in(device, channel, inside->corner);
  const double shift = is_finite(first) ? first : 0;
  const Index planes = std::clamp<Index>((1 << 22) / (extent.y * extent.x), 1, extent.z);
  const Buffer slab = device.allocate({planes, extent.y, extent.x});
  Moments moments;
  for (Index z = 0; z < extent.z; z += planes) {
    const Field part =
        slab.field().crop({{}, {std::min(planes, extent.z - z), extent.y, extent.x}});
    probe(device, channel, Vec3(inside->corner) + Point{z, 0, 0}, unit_steps, false, part);
    moments.merge(reduce(device, part.extent, Deviations{part, {}, shift}));
  }
  if (moments.count == 0) return {};
  const auto count = static_cast<double>(moments.count);
  const double mean = moments.sum / count;
  return {moments.count, moments.min + shift, moments.max + shift, mean + shift,
          std::sqrt(std::max(moments.squares / count - mean * mean, 0.0))};
}

}  // namespace voxmill::internal::render
