#include <algorithm>
#include <cmath>
#include <numeric>

#include "backend/list.hpp"
#include "backend/loops.hpp"
#include "kernels/levels.hpp"
#include "ops/single_step.hpp"

namespace voxmill::internal::ops {
namespace {

enum class Method { otsu, li, triangle };
std::vector<std::string> choice_names(Method) { return {"otsu", "li", "triangle"}; }

constexpr int most_bins = 1 << 16;

// As in scikit-image: a bin for each whole number where there are only those, and otherwise 256.
struct Histogram {
  bool is_exact;
  double first_centre;
  double width;
  std::vector<Index> counts;

  Histogram(Device& device, ConstField field, const ValueRange& range, Index* scratch) {
    const double span = static_cast<double>(range.max) - range.min;
    is_exact = !range.has_fractions && span < most_bins;
    const int bins = is_exact ? static_cast<int>(span) + 1 : 256;
    width = is_exact ? 1 : span / bins;
    first_centre = range.min + (is_exact ? 0 : width / 2);
    counts = count_bins(device, field.extent, EvenBin{field, range.min, 1 / width, bins - 1}, bins,
                        scratch);
  }

  double centre(Index bin) const { return first_centre + width * static_cast<double>(bin); }

  TwoClasses split_at(double threshold) const {
    TwoClasses both;
    for (Index bin = 0; bin < std::ssize(counts); ++bin) {
      const int side = centre(bin) > threshold ? 1 : 0;
      both.counts[side] += static_cast<double>(counts[bin]);
      both.sums[side] += static_cast<double>(counts[bin]) * centre(bin);
    }
    return both;
  }
};

// The most variance between the classes.
double otsu(const Histogram& histogram) {
  const TwoClasses all = histogram.split_at(HUGE_VAL);
  double count = 0;
  double sum = 0;
  double most = -1;
  Index best = 0;
  for (Index bin = 0; bin + 1 < std::ssize(histogram.counts); ++bin) {
    count += static_cast<double>(histogram.counts[bin]);
    sum += static_cast<double>(histogram.counts[bin]) * histogram.centre(bin);
    const double rest = all.counts[0] - count;
    const double between = count * rest * std::pow(sum / count - (all.sums[0] - sum) / rest, 2);
    if (between > most) best = bin;
    most = std::max(most, between);
  }
  return histogram.centre(best);
}

// The bin furthest beneath the line from the peak to the end of the longer tail.
double triangle(const Histogram& histogram) {
  const std::vector<Index>& counts = histogram.counts;
  const Index peak = std::ranges::max_element(counts) - counts.begin();
  const Index last = std::ssize(counts) - 1;
  const bool is_upper = peak < last - peak;
  const Index tail = is_upper ? last - peak : peak;
  const auto bin_at = [&](Index step) { return is_upper ? last - step : step; };
  const auto gap = [&](Index step) { return counts[peak] * step - tail * counts[bin_at(step)]; };
  Index best = 0;
  for (Index step = 1; step < tail; ++step) best = gap(step) > gap(best) ? step : best;
  return histogram.centre(bin_at(best));
}

// The least cross entropy, by Li and Tam's iteration on the values less their lowest.
double li(const std::function<TwoClasses(double)>& split_at, double lowest, double tolerance) {
  const TwoClasses all = split_at(HUGE_VAL);
  double threshold = all.sums[0] / all.counts[0];
  for (int iteration = 0; iteration < 200; ++iteration) {
    const TwoClasses both = split_at(threshold);
    const double below = both.sums[0] / both.counts[0] - lowest;
    const double above = both.sums[1] / both.counts[1] - lowest;
    if (!(below > 0 && above > below)) break;
    const double next = lowest + (above - below) / std::log(above / below);
    if (std::abs(next - std::exchange(threshold, next)) <= tolerance) break;
  }
  return threshold;
}

// A float32 is above the one exactly if it is above the other.
float rounded_down(double value) {
  const auto nearest = static_cast<float>(value);
  return nearest > value ? std::nextafter(nearest, -INFINITY) : nearest;
}

double threshold_of(Device& device, ConstField field, Method method, Index* scratch) {
  const ValueRange range = reduce(device, field.extent, FindRange{field});
  if (range.min == range.max) return range.min;
  const Histogram histogram(device, field, range, scratch);
  if (method != Method::li) return method == Method::otsu ? otsu(histogram) : triangle(histogram);
  if (histogram.is_exact)
    return li([&](double at) { return histogram.split_at(at); }, range.min, 0.5);
  return li(
      [&](double at) { return reduce(device, field.extent, SplitAt{field, rounded_down(at)}); },
      range.min, 1e-4 * histogram.width);
}

struct Threshold {
  static constexpr auto name = "threshold";
  static constexpr auto summary = "Make a mask: 1 above a threshold, and 0 elsewhere";
  static constexpr auto example = "--method otsu";
  static Traits traits() { return {.family = Family::segmentation}; }

  std::optional<Method> method;
  PerChannel<double> above;

  void parameters(auto& visit) {
    visit("method", method, "How the threshold of each channel and time point is found",
          otherwise("otsu"));
    visit("above", above, "The threshold itself");
  }

  Footprint footprint(Geometry input) const {
    if (method && above) throw UsageError("give --method or --above, not both");
    above.check("above", input.shape.c);
    input.labels = true;
    input.vector_field = false;
    return {.output = input,
            .reach = above ? std::optional(Extent()) : std::nullopt,
            .memory = float_volumes(input.shape.extent(), 1) +
                      (above ? Bytes() : List<Index>::memory_for(most_bins)),
            .needs_finite_input = true,
            .keeps_range = true,
            .takes_any_pitch = true,
            .takes_any_target = true,
            .takes_any_input = true,
            .sweeps = !above,
            .dtype = DType::uint8};
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    if (above) {
      return single_step(
          device, input.shape.extent(),
          [&device, given = above](const Item& item, Field out) {
            generate(
                device, out,
                Above{item.field(), static_cast<float>(given.of(item.first_channel).value_or(0))});
          },
          Watch::raises_alarm);
    }
    return single_step(
        device, input.shape.extent(),
        [&device, how = method.value_or(Method::otsu), scratch = List<Index>(device, most_bins)](
            const Item& item, Field out, Monitor& monitor) {
          const float found = rounded_down(threshold_of(device, item.field(), how, scratch.data()));
          monitor.notice(fmt::format("using --above {}{}", found, item.place()));
          generate(device, out, Above{item.field(), found});
          return Row{{"above", static_cast<double>(found)}};
        });
  }
};

}  // namespace

OperationType threshold_operation() { return declare<Threshold>(); }

}  // namespace voxmill::internal::ops
