#include "ops/psf/psf.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/parallel.hpp"
#include "ops/psf/skew.hpp"

namespace voxmill::internal::ops {
namespace {

constexpr double lobes = 3;

double lanczos(double distance) {
  if (std::abs(distance) >= lobes) return 0;
  if (distance == std::round(distance)) return distance == 0 ? 1 : 0;
  const double angle = std::numbers::pi * distance;
  return lobes * std::sin(angle) * std::sin(angle / lobes) / (angle * angle);
}

struct Weight {
  Index source;
  double value;
};

std::vector<Weight> weights_at(double position, double step, Index length) {
  // The old voxels are averages already, and widths add in squares.
  const double width = std::sqrt(std::max(step * step - 1, 0.0));
  const int samples = 1 + static_cast<int>(8 * width);
  std::vector<Weight> weights;
  double sum = 0;
  const Index last = std::lround(position + width / 2 + lobes);
  for (Index source = std::lround(position - width / 2 - lobes); source <= last; ++source) {
    double value = 0;
    for (int i = 0; i < samples; ++i)
      value +=
          lanczos(position + width * ((i + 0.5) / samples - 0.5) - static_cast<double>(source));
    sum += value;
    if (value != 0 && source >= 0 && source < length) weights.push_back({source, value});
  }
  for (Weight& weight : weights) weight.value /= sum;
  return weights;
}

Psf resampled_along(int axis, const Psf& psf, const Sampling& sampling) {
  std::vector<std::vector<Weight>> weights;
  weights.reserve(static_cast<std::size_t>(sampling.count));
  const Index middle = sampling.count / 2;
  for (Index i = 0; i < sampling.count; ++i) {
    weights.push_back(weights_at(sampling.centre + static_cast<double>(i - middle) * sampling.step,
                                 sampling.step, psf.extent[axis]));
  }
  Extent extent = psf.extent;
  extent[axis] = sampling.count;
  Psf result(extent);
  parallel_for(extent.rows(), grain_for(extent.x), [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      for (Point p{row / extent.y, row % extent.y, 0}; p.x < extent.x; ++p.x) {
        double sum = 0;
        Point from = p;
        for (const Weight& weight : weights[p[axis]]) {
          from[axis] = weight.source;
          sum += weight.value * psf[from];
        }
        result[p] = static_cast<float>(sum);
      }
    }
  });
  return result;
}

// The new voxel over the old, or 1 where they are alike or cannot be compared.
double step_between(const Geometry& psf, const Geometry& image, int axis) {
  const auto from = psf.spacing[axis];
  const auto to = image.spacing[axis];
  if (!from || !to || psf.shape.extent()[axis] == 1) return 1;
  const auto from_unit = metres_per(psf.unit);
  const auto to_unit = metres_per(image.unit);
  double step = *to / *from;
  if (from_unit && to_unit) {
    step *= *to_unit / *from_unit;
  } else if (psf.unit != image.unit) {
    return 1;
  }
  return std::abs(step - 1) < 0.005 ? 1 : step;
}

std::string voxel_text(const Geometry& geometry) {
  const PerAxis<double> size = geometry.voxel_size();
  return fmt::format("{:.4g} x {:.4g} x {:.4g}{}{}", size.z, size.y, size.x,
                     geometry.unit.empty() ? "" : " ", geometry.unit);
}

void match_voxel_size(std::vector<Psf>& channels, const Geometry& psf, const Geometry& image,
                      Monitor& monitor) {
  PerAxis<Sampling> sampling;
  Extent extent;
  for (int axis = 0; axis < 3; ++axis) {
    const double step = step_between(psf, image, axis);
    if (step < 0.1 || step > 10) {
      throw Error(
          "the PSF's voxel is {} and the image's is {}, more than ten times apart. Correct the "
          "image's with --spacing, or the PSF's with 'voxmill convert --spacing'",
          voxel_text(psf), voxel_text(image));
    }
    const Index length = channels[0].extent[axis];
    const Index centre = length / 2;
    extent[axis] = step == 1 ? length : 2 * std::lround(static_cast<double>(centre) / step) + 1;
    sampling[axis] = {extent[axis], static_cast<double>(centre), step};
  }
  if (sampling.z.step == 1 && sampling.y.step == 1 && sampling.x.step == 1) return;
  if (extent.count() > Index{1} << 30) {
    throw Error("at the image's voxel size of {}, the PSF would be {} voxels. Crop it first",
                voxel_text(image), to_string(extent));
  }
  monitor.notice(fmt::format("the PSF is resampled from voxels of {} to the image's {}",
                             voxel_text(psf), voxel_text(image)));
  for (Psf& channel : channels) {
    channel = resampled(channel, sampling);
    normalise(channel);
  }
}

void check_signs(const Psf& psf, Monitor& monitor) {
  double positive = 0;
  double negative = 0;
  for (const float tap : psf.values) {
    positive += std::max(tap, 0.0F);
    negative -= std::min(tap, 0.0F);
  }
  if (positive <= negative)
    throw Error("--psf must have a sum above zero; check that it is the right file");
  if (negative > 1e-6 * positive) {
    monitor.warning(
        fmt::format("the PSF's negative values, {:.2g}% of its sum, are treated as zero",
                    100 * negative / positive));
  }
}

// The share of the sum that a constant level accounts for. The level is the lowest decile of the
// brightest plane, since the cones of a widefield PSF can fill all of the others.
double pedestal_share(const Psf& psf) {
  const double sum = std::accumulate(psf.values.begin(), psf.values.end(), 0.0);
  Psf plane(psf.view().crop({{brightest(psf).z, 0, 0}, {1, psf.extent.y, psf.extent.x}}));
  const auto decile = plane.values.begin() + plane.extent.count() / 10;
  std::ranges::nth_element(plane.values, decile);
  return *decile * static_cast<double>(psf.extent.count()) / sum;
}

}  // namespace

Psf::Psf(ConstStridedView source) : Psf(source.extent) { copy_converting(source, view()); }

StridedView Psf::view() {
  return StridedView::dense(reinterpret_cast<std::byte*>(values.data()), DType::float32, extent);
}

ConstStridedView Psf::view() const {
  return ConstStridedView::dense(reinterpret_cast<const std::byte*>(values.data()), DType::float32,
                                 extent);
}

void normalise(Psf& psf) {
  double sum = 0;
  for (const float tap : psf.values) sum += std::max(tap, 0.0F);
  if (!(sum > 0)) throw Error("the PSF holds no light");
  for (float& tap : psf.values) tap = static_cast<float>(std::max(tap, 0.0F) * (1 / sum));
}

void trim_margins(std::vector<Psf>& channels) {
  const Extent extent = channels.at(0).extent;
  PerAxis<std::vector<double>> light;  // by distance from the centre
  for (int axis = 0; axis < 3; ++axis) light[axis].resize(extent[axis] / 2 + 1);
  for (const Psf& channel : channels) {
    for_each_point(extent, [&](Point p) {
      for (int axis = 0; axis < 3; ++axis)
        light[axis][std::abs(p[axis] - extent[axis] / 2)] += channel[p];
    });
  }
  Box kept;
  for (int axis = 0; axis < 3; ++axis) {
    // What float32 could not tell from nothing is empty.
    double allowance = 1e-7 * std::accumulate(light[axis].begin(), light[axis].end(), 0.0);
    Index radius = extent[axis] / 2;
    while (radius > 0 && light[axis][radius] <= allowance) allowance -= light[axis][radius--];
    kept.corner[axis] = extent[axis] / 2 - radius;
    kept.extent[axis] = std::min(2 * radius + 1, extent[axis]);
  }
  if (kept.extent == extent) return;
  for (Psf& channel : channels) channel = Psf(channel.view().crop(kept));
}

Point brightest(const Psf& psf) {
  const Index at = std::ranges::max_element(psf.values) - psf.values.begin();
  return {at / psf.extent.x / psf.extent.y, at / psf.extent.x % psf.extent.y, at % psf.extent.x};
}

PerAxis<double> half_maximum_widths(const Psf& psf, Point peak) {
  const double half = psf[peak] / 2.0;
  PerAxis<double> widths;
  for (int axis = 0; axis < 3; ++axis) {
    for (const Index direction : {-1, 1}) {
      Point p = peak;
      for (double inner = psf[peak];;) {
        p[axis] += direction;
        const double outer = p[axis] >= 0 && p[axis] < psf.extent[axis] ? psf[p] : 0;
        if (outer <= half) {
          widths[axis] += (inner - half) / (inner - outer);
          break;
        }
        widths[axis] += 1;
        inner = outer;
      }
    }
  }
  return widths;
}

PerAxis<double> core_centre(const Psf& psf) {
  const double threshold = 0.3 * psf[brightest(psf)];
  PerAxis<double> moment;
  double mass = 0;
  for_each_point(psf.extent, [&](Point p) {
    const double weight = psf[p] - threshold;
    if (weight <= 0) return;
    mass += weight;
    for (int axis = 0; axis < 3; ++axis) moment[axis] += weight * static_cast<double>(p[axis]);
  });
  return {moment.z / mass, moment.y / mass, moment.x / mass};
}

Psf resampled(const Psf& psf, const PerAxis<Sampling>& sampling) {
  return resampled_along(2, resampled_along(1, resampled_along(0, psf, sampling.z), sampling.y),
                         sampling.x);
}

Volume psf_volume(const std::vector<Psf>& channels, const Geometry& geometry) {
  Volume volume({.shape = Shape::of(channels.at(0).extent, std::ssize(channels)),
                 .spacing = geometry.spacing,
                 .unit = geometry.unit,
                 .directions = skew_stated_by(geometry) ? geometry.directions : std::nullopt},
                DType::float32);
  for (Index c = 0; c < volume.shape().c; ++c)
    copy_converting(channels[c].view(), volume.view(0, c));
  return volume;
}

std::vector<Psf> fit_to_image(const Volume& psf, const Geometry& image, Monitor& monitor) {
  std::vector<Psf> channels;
  for (Index c = 0; c < psf.shape().c; ++c) {
    Psf& channel = channels.emplace_back(psf.view(0, c));
    check_signs(channel, monitor);
    normalise(channel);
  }
  trim_margins(channels);
  match_voxel_size(channels, psf.geometry(), image, monitor);
  return channels;
}

void warn_of_flaws(const Volume& psf, Monitor& monitor) {
  for (Index c = 0; c < psf.shape().c; ++c) {
    std::vector trimmed{Psf(psf.view(0, c))};
    trim_margins(trimmed);
    const Psf& channel = trimmed[0];
    const std::string name =
        psf.shape().c > 1 ? fmt::format("the PSF of channel {}", c) : "the PSF";
    PerAxis<double> shift = core_centre(channel);
    for (int axis = 0; axis < 3; ++axis)
      shift[axis] -= static_cast<double>(channel.extent.centre()[axis]);
    if (std::max({std::abs(shift.z), std::abs(shift.y), std::abs(shift.x)}) > 0.75) {
      monitor.warning(fmt::format(
          "{} is off-centre by z,y,x = {:.1f},{:.1f},{:.1f} voxels, which shifts the result. It is "
          "used as given; 'voxmill prepare-psf' centres it",
          name, shift.z, shift.y, shift.x));
    }
    // A kernel of a few taps has no room for a background.
    if (channel.extent.count() < 100) continue;
    if (const double share = pedestal_share(channel); share > 0.1) {
      monitor.warning(
          fmt::format("{} sits on a background that makes up {:.0f}% of its sum. It is used as "
                      "given; 'voxmill prepare-psf' removes the background",
                      name, 100 * share));
    }
  }
}

}  // namespace voxmill::internal::ops
