#include "kernels/distance.hpp"

#include "kernels/basins.hpp"
#include "kernels/lines.hpp"
#include "ops/companion.hpp"
#include "ops/segment/prefix_sums.hpp"
#include "ops/single_step.hpp"

// The distance transform, and the watershed of it.

namespace voxmill::internal::ops {
namespace {

// What SpreadSquares does, by the lower envelope of the parabolas (Maurer, Qi and Raghavan 2003).
// `stack` has room for a line.
void spread_line(int length, float squared_step, const float* values, float* results, int* stack) {
  int top = -1;
  for (int next = 0; next < length; ++next) {
    // A zero between zeros is nearest to nothing but itself.
    const float around = values[std::max(next - 1, 0)] + values[std::min(next + 1, length - 1)];
    if (values[next] == INFINITY || values[next] + around == 0) continue;
    for (; top > 0; --top) {
      const auto a = static_cast<float>(stack[top] - stack[top - 1]);
      const auto b = static_cast<float>(next - stack[top]);
      const float own = values[stack[top]];
      if (a * (own - values[next]) + b * (own - values[stack[top - 1]]) <=
          a * b * (a + b) * squared_step)
        break;
    }
    stack[++top] = next;
  }
  for (int i = length - 1; i >= 0; --i) {
    const auto through = [&](int j) {
      return values[j] + squared_step * static_cast<float>(i - j) * static_cast<float>(i - j);
    };
    results[i] = values[i];
    if (values[i] == 0 || top < 0) continue;
    while (top > 0 && through(stack[top - 1]) <= through(stack[top])) --top;
    results[i] = through(stack[top]);
  }
}

// A thread gathers a strip of lines, which are then each in one piece. It can work in place.
void spread_on_cpu(const SpreadSquares& rule) {
  constexpr Index strip = 16;
  const int axis = rule.axis;
  const Extent sides = rule.target.extent;
  const int length = rule.length();
  const Index strips = divide_up(sides.x, strip);
  const Index pitch = length + strip;
  parallel_for(sides[1 - axis] * strips, grain_for(strip * length), [&](Index begin, Index end) {
    std::vector<float> values(std::min(strip, sides.x) * pitch);
    std::vector<float> results(values.size());
    std::vector<int> stack(length);
    cpu::run_vectorised([&] {
      for (Index number = begin; number < end; ++number) {
        Point p{0, 0, number % strips * strip};
        p[1 - axis] = number / strips;
        const Index width = std::min(strip, sides.x - p.x);
        for (p[axis] = 0; p[axis] < length; ++p[axis]) {
          for (Index x = 0; x < width; ++x) values[x * pitch + p[axis]] = (&rule.source[p])[x];
        }
        for (Index x = 0; x < width; ++x)
          spread_line(length, rule.step * rule.step, &values[x * pitch], &results[x * pitch],
                      stack.data());
        for (p[axis] = 0; p[axis] < length; ++p[axis]) {
          for (Index x = 0; x < width; ++x)
            (&rule.target[p])[x] = rule.finished(results[x * pitch + p[axis]]);
        }
      }
    });
  });
}

class DistanceTransform {
 public:
  DistanceTransform(Device& device, const Geometry& input)
      : device_(&device),
        words_{input.shape.extent()},
        spacing_(input.voxel_size()),
        bits_(device, words_.count()),
        zeros_(device, words_.count()) {
    if (!is_gpu(device)) return;
    squares_ = device.allocate(words_.extent);
    minima_ = List<float>(device, minima_for(words_.extent));
  }

  static Footprint footprint(const Geometry& input) {
    const Extent extent = input.shape.extent();
    if (std::max({extent.z, extent.y, extent.x}) > 1 << 20)
      throw Error("distances are found on sides of at most 2^20 voxels. Crop the input first");
    // Beyond that, squared distances would leave float32.
    const auto [z, y, x] = input.voxel_size();
    if (std::max({z, y, x}) > 1e12 * std::min({z, y, x}))
      throw Error("the voxel's sides differ more than 1e12 times. Correct them with --spacing");
    const Index words = Words{extent}.count();
    return {.output = input,
            .memory = float_volumes(extent, 1) + List<Bits>::memory_for(words) +
                      List<Zeros>::memory_for(words),
            .needs_finite_input = true,
            .keeps_range = true,
            .takes_any_pitch = true,
            .takes_any_target = true,
            .takes_any_input = true,
            .sweeps = true,
            .gpu_scratch = float_volumes(extent, 1) + List<float>::memory_for(minima_for(extent))};
  }

  // False if the mask has no zero, which leaves infinity everywhere.
  bool apply(ConstField mask, Field target) const {
    const PackMask pack{mask, true, bits_.data()};
    for_each(*device_, pack.calls(), pack);
    for_each(*device_, words_.extent.rows(), FindZeros{words_, bits_.data(), zeros_.data()});
    // In voxels along x, so that any unit stays within float32.
    const auto relative = [&](double side) { return static_cast<float>(side / spacing_.x); };
    const Field between = squares_ ? squares_.field() : target;
    generate(*device_, target, SquaresAlongRows{words_.extent, zeros_.data()});
    spread({target, between, 1, relative(spacing_.y), 0});
    spread({between, target, 0, relative(spacing_.z), static_cast<float>(spacing_.x)});
    float first = 0;
    device_->transfer(target.data, &first, bytes_of<float>);
    return is_finite(first);
  }

 private:
  static Index minima_for(Extent extent) {
    const auto along = [&](int axis) {
      const SpreadSquares rule{{nullptr, extent}, {}, axis, 1, 0};
      return rule.stretches() > 1 ? rule.calls() : 0;
    };
    return std::max(along(0), along(1));
  }

  void spread(SpreadSquares rule) const {
    if (!is_gpu(*device_)) {
      spread_on_cpu(rule);
      return;
    }
    rule.minima = minima_.data();
    for (const bool notes_minima : {true, false}) {
      rule.notes_minima = notes_minima;
      if (!notes_minima || rule.stretches() > 1) for_each(*device_, rule.calls(), rule);
    }
  }

  Device* device_;
  Words words_;
  PerAxis<double> spacing_;
  List<Bits> bits_;
  List<Zeros> zeros_;
  Buffer squares_;
  List<float> minima_;
};

[[noreturn]] void refuse_full_mask(const Item& item) {
  throw Error(
      "no voxel is 0{}, so there is nothing to measure distances from. Make a mask first, with "
      "threshold",
      item.place());
}

Traits of_masks() {
  return {.family = Family::segmentation,
          .input_name = "MASK",
          .input_help = "A volume that is 0 between the objects"};
}

struct Distance {
  static constexpr auto name = "distance";
  static constexpr auto summary =
      "Find how far each voxel is from the nearest 0, in the voxel size's unit";
  static constexpr auto example = "";
  static Traits traits() { return of_masks(); }

  static void parameters(auto&) {}

  static Footprint footprint(const Geometry& input) { return DistanceTransform::footprint(input); }

  static std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) {
    return single_step(device, input.shape.extent(),
                       [distances = DistanceTransform(device, input)](const Item& item, Field out) {
                         if (!distances.apply(item.field(), out)) refuse_full_mask(item);
                       });
  }
};

class Flooding {
 public:
  Flooding(Device& device, const Geometry& input, double depth)
      : device_(&device),
        depth_(static_cast<float>(depth)),
        distances_(device, input),
        heights_(device.allocate(input.shape.extent())),
        parents_(device, input.shape.extent().count()),
        passes_(device, parents_.size()),
        has_merged_(device, 1),
        sums_(device, parents_.size()) {
    const auto [z, y, x] = input.relative_spacing();
    for (unsigned i = 1; i < 8; ++i) {
      const double step = std::hypot(z * (i >> 2U), y * (i >> 1U & 1U), x * (i & 1U));
      climb_.inverse_steps[i >> 2U][i >> 1U & 1U][i & 1U] = static_cast<float>(1 / step);
    }
  }

  void operator()(const Item& item, Field out) {
    if (!distances_.apply(item.field(), heights_)) refuse_full_mask(item);
    const ConstField seeds = item.channels.size() > 1 ? item.channels[1] : ConstField();
    if (seeds.data != nullptr && summarise(*device_, seeds).max >= 0x1p24F)
      throw Error("--seeds must be numbered below 2^24. Number them afresh, with label");
    const Basins basins{heights_, seeds, {parents_.data()}, passes_.data()};
    const Lines lines = Lines::suiting(is_gpu(*device_), out.extent, 8);
    climb_.basins = basins;
    for_each(*device_, lines.count(), EachVoxel{lines, climb_});
    do {
      for_each(*device_, parents_.size(), ReachPeaks{basins.forest});
      for_each(*device_, lines.count(), EachVoxel{lines, FindPasses{basins}});
      has_merged_.clear();
      for_each(*device_, parents_.size(), MergeBasins{basins, depth_, has_merged_.data()});
    } while (has_merged_.first() != 0);
    auto* peaks = reinterpret_cast<Bits*>(passes_.data());
    if (seeds.data == nullptr) {
      for_each(*device_, parents_.size(), MarkPeaks{basins.forest, peaks});
      require_countable(sums_.apply(peaks, parents_.size()),
                        "Remove the specks first, with opening");
    }
    generate(*device_, out, PaintBasins{basins, peaks});
  }

 private:
  Device* device_;
  float depth_;
  Climb climb_{};
  DistanceTransform distances_;
  Buffer heights_;
  List<Bits> parents_;
  List<WideBits> passes_;
  List<Bits> has_merged_;
  PrefixSums sums_;
};

struct Watershed {
  static constexpr auto name = "watershed";
  static constexpr auto summary =
      "Number the objects of a mask, splitting those that touch at their necks";
  static constexpr auto example = "--depth 0.5um";
  static Traits traits() { return of_masks(); }

  std::optional<Lengths> depth;
  VolumeInput seeds;

  void parameters(auto& visit) {
    visit("depth", depth,
          "By how much a neck's radius must be less than both parts', in voxels along x or with a "
          "unit",
          at_least(0).otherwise("the voxel's longest side"));
    visit("seeds", seeds, "Labels that grow through the mask, one for each object",
          otherwise("the thickest places"));
  }

  void check(const Geometry& input, Monitor&) const {
    if (seeds && depth) throw UsageError("give --seeds or --depth, not both");
    if (seeds) require_same_sides(input, *seeds, "seeds");
  }

  static Footprint footprint(const Geometry& input) {
    const Extent extent = input.shape.extent();
    if (extent.count() >= Basins::nowhere)
      throw Error("watershed takes fewer than 2^32 voxels at a time. Crop the input first");
    Footprint result = DistanceTransform::footprint(input);
    result.output.labels = true;
    result.output.vector_field = false;
    result.dtype = DType::uint32;
    result.memory =
        result.memory + float_volumes(extent, 4) + PrefixSums::memory_for(extent.count());
    return result;
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    double length = 0;
    for (int axis = 0; axis < 3; ++axis) {
      if (input.shape.extent()[axis] > 1) length = std::max(length, input.voxel_size()[axis]);
    }
    if (depth) length = depth->in_voxels(input, "depth").x * input.voxel_size().x;
    // A step of just one voxel is then no neck, however it rounds.
    return single_step(device, input.shape.extent(), Flooding(device, input, length * (1 + 1e-5)));
  }
};

}  // namespace

OperationType distance_operation() { return declare<Distance>(); }
OperationType watershed_operation() { return declare<Watershed>(); }

}  // namespace voxmill::internal::ops
