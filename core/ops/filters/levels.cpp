#include "kernels/levels.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "backend/list.hpp"
#include "backend/loops.hpp"
#include "ops/single_step.hpp"

// The operations that set a volume's brightness from its own values.

namespace voxmill::internal::ops {
namespace {

Footprint in_sweeps(const Geometry& input) {
  return {.output = input,
          .memory = float_volumes(input.shape.extent(), 1),
          .needs_finite_input = true,
          .takes_any_pitch = true,
          .takes_any_target = true,
          .takes_any_input = true,
          .sweeps = true};
}

// Exact order statistics, a few bits of the sort key at a time.
class Ranks {
 public:
  static constexpr int most_digits = 1 << 12;

  Ranks(Device& device, ConstField field, Index* scratch)
      : device_(device), field_(field), scratch_(scratch) {}

  // As NumPy's.
  double percentile(double percent) {
    const double rank = percent / 100 * static_cast<double>(field_.extent.count() - 1);
    const double below = at(static_cast<Index>(rank));
    return below + (at(static_cast<Index>(std::ceil(rank))) - below) * (rank - std::floor(rank));
  }

 private:
  float at(Index rank) {
    Bits key = 0;
    for (const auto [shift, digits] :
         {std::array{20U, 1U << 12U}, {10U, 1U << 10U}, {0U, 1U << 10U}}) {
      std::vector<Index>& counts = counted_[{shift, key}];
      if (counts.empty())
        counts = count_bins(device_, field_.extent, KeyDigit{field_, key, shift, digits},
                            static_cast<int>(digits), scratch_);
      Bits digit = 0;
      while (rank >= counts[digit]) rank -= counts[digit++];
      key = key * digits + digit;
    }
    return of_sort_key(key);
  }

  Device& device_;
  ConstField field_;
  Index* scratch_;
  std::map<std::pair<Bits, Bits>, std::vector<Index>> counted_;
};

struct Normalize {
  static constexpr auto name = "normalize";
  static constexpr auto summary =
      "Scale each channel and time point so that two percentiles become 0 and 1";
  static constexpr auto example = "--low 1 --high 99.8 --clip";

  double low = 1;
  double high = 99.8;
  bool clip = false;

  void parameters(auto& visit) {
    visit("low", low, "The percentile that becomes 0", at_least(0).at_most(100));
    visit("high", high, "The percentile that becomes 1", at_least(0).at_most(100));
    visit("clip", clip, "Keep the result between 0 and 1");
  }

  Footprint footprint(const Geometry& input) const {
    if (high <= low) throw UsageError("--high must be above --low");
    return in_sweeps(input);
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    return single_step(
        device, input.shape.extent(),
        [&device, own = *this, scratch = List<Index>(device, Ranks::most_digits)](
            const Item& item, Field out, Monitor& monitor) {
          Ranks ranks(device, item.field(), scratch.data());
          const double zero = ranks.percentile(own.low);
          const double one = ranks.percentile(own.high);
          if (one == zero) {
            monitor.warning(fmt::format(
                "both percentiles are {:.6g}{}, so the values are only shifted. Raise --high", zero,
                item.place()));
          }
          Relevelled rule{
              item.field(),
              {static_cast<float>(zero), one > zero ? static_cast<float>(1 / (one - zero)) : 1, 0}};
          if (own.clip) std::tie(rule.least, rule.most) = std::pair(0.0F, 1.0F);
          generate(device, out, rule);
          return Row{{"zero", zero}, {"one", one}};
        });
  }
};

// The mean of a part of a volume, and that of its darkest tenth.
struct Brightness {
  double mean = 0;
  double dark = 0;
  // The dark level differs from the mean by more than noise would make it.
  bool has_contrast = false;

  // Squares are chosen by their black voxels and measured on their white ones, so that noise does
  // not make them seem darker.
  explicit Brightness(std::span<SquareSums> squares) {
    double count = 0;
    for (const SquareSums& square : squares) {
      mean += square.sums[0] + square.sums[1];
      count += square.counts[0] + square.counts[1];
    }
    mean /= count;
    const auto lacking =
        std::ranges::partition(squares, [](const SquareSums& one) { return one.counts[1] > 0; });
    squares = squares.first(squares.size() - lacking.size());
    if (squares.empty()) return;
    const auto level = [](const SquareSums& one, int colour) {
      return one.sums[colour] / one.counts[colour];
    };
    const Index taken = divide_up(std::ssize(squares), 10);
    std::ranges::nth_element(squares, squares.begin() + taken - 1, {},
                             [&](const SquareSums& one) { return level(one, 0); });
    double noise = 0;
    for (const SquareSums& square : squares.first(taken)) {
      dark += level(square, 1) / static_cast<double>(taken);
      noise += std::pow(level(square, 1) - level(square, 0), 2) / 2;
    }
    has_contrast =
        mean - dark > 4 * std::sqrt(noise) / static_cast<double>(taken) + 1e-6 * std::abs(mean);
  }
};

enum class Over { time, depth };
std::vector<std::string> choice_names(Over) { return {"time", "depth"}; }

struct CorrectBleaching {
  static constexpr auto name = "correct-bleaching";
  static constexpr auto summary =
      "Bring every time point, or every plane, to the brightness of the first";
  static constexpr auto example = "--over time --offset 100";

  Over over = Over::time;
  PerChannel<double> offset;

  void parameters(auto& visit) {
    visit("over", over, "Whether time points fade, or the planes of each stack");
    visit("offset", offset, "The camera's reading without light, which is not scaled",
          otherwise("the darkest parts are matched too"));
  }

  void check(const Geometry& input, Monitor& monitor) const {
    offset.check("offset", input.shape.c);
    if (over == Over::time && input.shape.t == 1)
      monitor.warning(
          "the input has one time point, so nothing is changed. For the planes of a stack, use "
          "--over depth");
  }

  // About a thousand to a plane.
  static SumSquares squares_of(ConstField field) {
    const double side = std::sqrt(static_cast<double>(field.extent.y * field.extent.x)) / 32;
    return {field, 2 * std::max<Index>(std::llround(side / 2), 2), nullptr};
  }

  Footprint footprint(const Geometry& input) const {
    const Extent extent = input.shape.extent();
    Footprint result = in_sweeps(input);
    result.memory = result.memory +
                    List<SquareSums>::memory_for(squares_of({nullptr, extent}).counts().count());
    if (over == Over::depth) return result;
    result.needs_whole = true;
    result.needs = [](const Part& part) {
      return std::vector<Need>{{0, part}, {0, {0, part.channel, part.box}}};
    };
    return result;
  }

  // Nothing where there is no light to scale.
  static std::optional<Relevel> line_between(const Brightness& own, const Brightness& first,
                                             std::optional<double> given) {
    const double from = given.value_or(own.dark);
    const double to = given.value_or(first.dark);
    if (!(own.mean > from && first.mean > to) || (!given && !own.has_contrast)) return std::nullopt;
    return Relevel{static_cast<float>(from),
                   static_cast<float>((first.mean - to) / (own.mean - from)),
                   static_cast<float>(to)};
  }

  void correct(Device& device, const List<SquareSums>& list, const Item& item, Field out,
               Monitor& monitor) const {
    const auto sums_of = [&](ConstField field) {
      SumSquares rule = squares_of(field);
      rule.squares = list.data();
      for_each(device, list.size(), rule);
      return list.read(list.size());
    };
    const Index parts = over == Over::depth ? out.extent.z : 1;
    const Index each = list.size() / parts;
    const Brightness first(std::span<SquareSums>(sums_of(item.channels.back()).data(), each));
    std::optional<double> given = offset.of(item.first_channel);
    if (!given && !first.has_contrast) {
      given = 0;
      monitor.warning(
          fmt::format("channel {} starts with no dark part, so the camera's offset is taken to be "
                      "0. Give --offset",
                      item.first_channel));
    }
    std::vector<SquareSums> squares = sums_of(item.field());
    Index unlit = 0;
    for (Index part = 0; part < parts; ++part) {
      const auto line =
          line_between(Brightness(std::span(squares).subspan(part * each, each)), first, given);
      const bool is_first = over == Over::depth ? part == 0 : item.time_point == 0;
      unlit += line || is_first ? 0 : 1;
      const Box box{{part, 0, 0}, {out.extent.z / parts, out.extent.y, out.extent.x}};
      generate(device, out.crop(box),
               Relevelled{item.field().crop(box), line && !is_first ? *line : Relevel{0, 1, 0}});
    }
    if (unlit == 0) return;
    monitor.warning(
        fmt::format("{} left as it is{}, since it or the first is no brighter than the offset",
                    over == Over::depth ? fmt::format("each of {} planes is", unlit) : "a stack is",
                    item.place()));
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    const Extent extent = input.shape.extent();
    return single_step(
        device, extent,
        [&device, own = *this,
         list = List<SquareSums>(device, squares_of({nullptr, extent}).counts().count())](
            const Item& item, Field out, Monitor& monitor) {
          own.correct(device, list, item, out, monitor);
          return Row();
        });
  }
};

}  // namespace

OperationType normalize_operation() { return declare<Normalize>(); }
OperationType correct_bleaching_operation() { return declare<CorrectBleaching>(); }

}  // namespace voxmill::internal::ops
