#include "ops/deconvolution/observation.hpp"

#include <algorithm>
#include <cmath>

#include "backend/loops.hpp"
#include "kernels/deconvolution.hpp"
#include "ops/convolution/scaling.hpp"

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
  std::vector<float> values;
  std::ranges::remove_copy_if(means.floats(), std::back_inserter(values), is_left_out);
  if (values.empty()) return 0;
  const auto percentile = values.begin() + std::ssize(values) / 100;
  std::ranges::nth_element(values, percentile);
  return *percentile;
}

// A tail that thins out is natural. A camera's limit gathers the whole of it.
bool piles_up(const Tally& values) {
  return values.top.count >= 20 && values.top.count > 2 * values.second.count;
}

// Blurred light fades out, and photons that are rare leave gaps everywhere. Only padding begins
// abruptly beside voxels that are seldom zero.
bool ends_abruptly(const Grain& grain) {
  if (grain.borders == 0) return false;
  const double zero_share = grain.inner_zeros / grain.borders;
  const double by_chance = grain.voxels * std::pow(zero_share, Padding::shortest_run);
  return zero_share < 0.6 && grain.padding > 10 * by_chance &&
         grain.outermost > 0.3 * grain.inner && grain.next > 0.7 * grain.inner;
}

Flaws flaws_of(Device& device, ConstField image, const Tally& values, std::optional<Zeros> zeros) {
  Flaws flaws{zeros == Zeros::padding && values.zeros > 0};
  const bool may_be_padded = !zeros && values.zeros >= Padding::shortest_run;
  if (!may_be_padded && !piles_up(values)) return flaws;
  Extent rows = image.extent;
  const Index stride = std::clamp<Index>(rows.count() >> 20, 1, std::min<Index>(rows.z, 64));
  rows.y = divide_up(rows.y, stride);
  const Grain grain = reduce(device, rows, TallyGrain{{image}, stride, values.top.value});
  // What has no noise is a simulation, whose plateaus and zeros are meant.
  if (grain.turns <= 0.15 * grain.slopes) return flaws;
  if (may_be_padded) flaws.is_padded = ends_abruptly(grain);
  if (piles_up(values)) flaws.saturation = values.top.value;
  return flaws;
}

// How many times brighter than its second brightest neighbour in the plane a real point can be.
float sharpest_peak(const Psf& psf) {
  const Point peak = brightest(psf);
  std::vector<float> beside{0, 0};
  for (int axis = 1; axis < 3; ++axis) {
    for (const Index side : {-1, 1}) {
      Point p = peak;
      p[axis] += side;
      if (p[axis] >= 0 && p[axis] < psf.extent[axis]) beside.push_back(psf[p]);
    }
  }
  std::ranges::sort(beside, std::greater());
  return beside[1] > 0 ? std::max(3.0F, 1.6F * psf[peak] / beside[1]) : INFINITY;
}

}  // namespace

Psf downloaded(Device& device, ConstField field) {
  Psf copy(field.extent);
  device.download(field, copy.view());
  return copy;
}

std::string place_of(const Item& item) {
  const Shape shape = item.geometry != nullptr ? item.geometry->shape : Shape();
  return (shape.c > 1 ? fmt::format(" in channel {}", item.first_channel) : "") +
         (shape.t > 1 ? fmt::format(" at time point {}", item.time_point) : "");
}

Flaws flaws_of(Device& device, ConstField image, std::optional<Zeros> zeros) {
  return flaws_of(device, image, reduce(device, image.extent, TallyAbove{image, 0}), zeros);
}

Observation::Observation(Device& device, const Deconvolution& problem)
    : device_(device), problem_(problem) {}

// Only the adaptive method's plan has room for it, since the others so rarely need it.
Field Observation::own_copy() {
  if (!copy_) copy_ = device_.allocate_spillable(input_.extent);
  is_copied_ = true;
  return copy_;
}

void Observation::leave_out(float gain, const Psf& psf) {
  const float sharpest = gain > 0 ? sharpest_peak(psf) : INFINITY;
  if (std::isinf(sharpest)) gain = 0;
  if (gain == 0 && !is_padded_) return;
  const Field marked = own_copy();
  const auto dark = static_cast<float>(problem_.camera.dark_level);
  generate(device_, marked, Marked{{input_, gain, dark, sharpest}, is_padded_});
  if (gain == 0 || marked.extent.z < 8) return;
  const Buffer hot_share = device_.allocate({1, marked.extent.y, marked.extent.x});
  generate(device_, hot_share.field(), HotShare{input_, marked});
  generate(device_, marked, WithoutHotPixels{marked, hot_share});
}

void Observation::take(const Item& item, const Psf& psf, Monitor& monitor) {
  input_ = item.field();
  is_copied_ = is_padded_ = false;
  chosen_.clear();
  const std::string place = place_of(item);
  const Tally values = reduce(device_, input_.extent, TallyInput{{input_, 0}});
  sum = values.sum;
  mean = peak = NAN;
  // The input is about to be refused, if it is checked at all.
  if (!std::isfinite(sum)) return;

  const Flaws flaws = flaws_of(device_, input_, values, problem_.zeros);
  is_padded_ = flaws.is_padded;
  leave_out(static_cast<float>(problem_.camera.gain), psf);
  const Background& background = problem_.background;
  const double stated = background.is_given() ? background.level : problem_.camera.offset;
  const float no_light =
      background.automatic ? darkest_level(device_, image()) : static_cast<float>(stated);
  dark_level = problem_.is_adaptive()
                   ? std::min(static_cast<float>(problem_.camera.dark_level), no_light)
                   : no_light;
  pedestal = no_light - dark_level;
  const Tally signal = dark_level == 0 && !is_copied_
                           ? values
                           : reduce(device_, input_.extent, TallyAbove{image(), dark_level});
  const Index padding = is_padded_ ? std::min(values.zeros, signal.left_out) : 0;
  sum = signal.sum;
  mean = static_cast<float>(
      sum / static_cast<double>(std::max<Index>(input_.extent.count() - signal.left_out, 1)));
  peak = signal.top.value;
  hot_voxels = signal.left_out - padding;
  saturation = problem_.is_adaptive() ? flaws.saturation.value_or(INFINITY) : INFINITY;

  if (is_padded_ && !problem_.zeros) {
    chosen_.emplace_back("zeros", "padding");
    monitor.notice(fmt::format(
        "the zeros round the data{} are taken for padding and left out; --zeros data counts them",
        place));
  }
  if (hot_voxels > 0)
    monitor.notice(fmt::format("{} hot voxels{} are left out", hot_voxels, place));
  // Those that were hot do not say that the specimen was too bright.
  if (flaws.saturation && signal.top.value == *flaws.saturation - dark_level) {
    monitor.warning(fmt::format(
        "{} voxels{} are saturated at {}, {}. Take the stack with less light", signal.top.count,
        place, *flaws.saturation,
        problem_.is_adaptive() ? "so how bright they were is inferred from their surroundings"
                               : "which this method takes for their true brightness"));
  }
  if (background.automatic) {
    chosen_.emplace_back("background", double{no_light});
    monitor.notice(fmt::format(
        "the background{} is {}{}", place, no_light,
        problem_.is_adaptive()
            ? ""
            : fmt::format("; {} voxels below it are treated as zero", signal.negative)));
  } else if (signal.negative > 0 && !problem_.is_adaptive()) {
    warn_of_clipping(signal, place, monitor);
  }
}

void Observation::warn_of_clipping(const Tally& signal, const std::string& place,
                                   Monitor& monitor) const {
  const double share =
      static_cast<double>(signal.negative) / static_cast<double>(input_.extent.count());
  monitor.warning(
      dark_level == 0
          ? fmt::format("{} negative voxels{} are treated as zero", signal.negative, place)
          : fmt::format("{} voxels{} ({:.3g}%) lie below the background and are treated as zero",
                        signal.negative, place, 100 * share));
}

int Observation::take_to_safe_scale() {
  const int exponent = safe_exponent(peak);
  if (exponent == 0) return 0;
  sum = std::ldexp(sum, exponent);
  for (float* value : {&dark_level, &pedestal, &saturation, &mean, &peak})
    *value = std::ldexp(*value, exponent);
  const ConstField source = image();
  scale(device_, source, own_copy(), exponent);
  return exponent;
}

void Observation::fill_padding(Field target) const {
  generate(device_, target, Filled{image(), dark_level + mean});
}

void Observation::clear_padding(Field result) const {
  if (is_padded_) generate(device_, result, Padded{result, input_, image()});
}

}  // namespace voxmill::internal::ops
