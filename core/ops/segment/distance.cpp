#include "kernels/distance.hpp"

#include "kernels/basins.hpp"
#include "kernels/lines.hpp"
#include "ops/companion.hpp"
#include "ops/segment/prefix_sums.hpp"
#include "ops/single_step.hpp"

// The distance transform, and the watershed of it.

namespace voxmill::internal::ops {
namespace {

// A thread gathers a strip of lines, which are then each in one piece.
template <class Source>
void spread_on_cpu(const SpreadDistances<Source>& rule) {
  constexpr Index strip = 16;
  constexpr int axis = SpreadDistances<Source>::axis;
  const Extent sides = rule.target.extent;
  const auto length = static_cast<int>(sides[axis]);
  const Index strips = divide_up(sides.x, strip);
  const Index pitch = length + strip;
  parallel_for(sides[1 - axis] * strips, grain_for(strip * length), [&](Index begin, Index end) {
    std::vector<float> values(std::min(strip, sides.x) * pitch);
    std::vector<float> results(values.size());
    std::vector<int> links(length);
    cpu::run_vectorised([&] {
      for (Index number = begin; number < end; ++number) {
        Point p{0, 0, number % strips * strip};
        p[1 - axis] = number / strips;
        const Index width = std::min(strip, sides.x - p.x);
        for (p[axis] = 0; p[axis] < length; ++p[axis]) {
          for (Index x = 0; x < width; ++x) values[x * pitch + p[axis]] = rule.source.line({p.z, p.y, p.x + x})(0);
        }
        for (Index x = 0; x < width; ++x) {
          lower_envelope(
              length, rule.squared_step, [line = &values[x * pitch]](int i) { return line[i]; },
              [all = links.data()](int i) -> int& { return all[i]; },
              [line = &results[x * pitch]](int i, float square) { line[i] = square; });
        }
        for (p[axis] = 0; p[axis] < length; ++p[axis]) {
          for (Index x = 0; x < width; ++x) (&rule.target[p])[x] = rule.finished(results[x * pitch + p[axis]]);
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
    links_ = device.allocate<int>(words_.extent);
  }

  static Footprint footprint(const Geometry& input) {
    const Extent extent = input.shape.extent();
    if (std::max({extent.z, extent.y, extent.x}) > 1 << 24)
      throw Error("distances are found on sides of at most 2^24 voxels. Crop the input first");
    const Index words = Words{extent}.count();
    return {.output = input,
            .memory = float_volumes(extent, 1) + List<Bits>::memory_for(words) + List<Zeros>::memory_for(words),
            .needs_finite_input = true,
            .keeps_range = true,
            .takes_any_pitch = true,
            .takes_any_target = true,
            .takes_any_input = true,
            .sweeps = true,
            .gpu_scratch = float_volumes(extent, 2)};
  }

  // False if the mask has no zero, which leaves infinity everywhere.
  bool apply(ConstField mask, Field target) const {
    const PackMask pack{mask, true, bits_.data()};
    for_each(*device_, pack.calls(), pack);
    for_each(*device_, words_.extent.rows(), FindZeros{words_, bits_.data(), zeros_.data()});
    // In voxels along x, so that any unit stays within float32.
    const auto squared = [&](double side) { return static_cast<float>(std::pow(side / spacing_.x, 2)); };
    const Field squares = squares_ ? squares_.field() : target;
    spread(AlongRows{words_, zeros_.data(), 1}, squared(spacing_.y), squares);
    spread(WithinPlanes{squares}, squared(spacing_.z), target);
    float first = 0;
    device_->transfer(target.data, &first, bytes_of<float>);
    return is_finite(first);
  }

 private:
  template <class Source>
  void spread(const Source& source, float squared_step, Field target) const {
    const SpreadDistances<Source> rule{source, squared_step, static_cast<float>(spacing_.x), target,
                                       links_ ? links_.field() : FieldOf<int>()};
#if VOXMILL_CUDA
    if (is_gpu(*device_)) cuda::for_each(*device_, rule.calls(), rule);
#endif
    if (!is_gpu(*device_)) spread_on_cpu(rule);
  }

  Device* device_;
  Words words_;
  PerAxis<double> spacing_;
  List<Bits> bits_;
  List<Zeros> zeros_;
  Buffer squares_;
  PitchedBuffer<int> links_;
};

[[noreturn]] void refuse_full_mask(const Item& item) {
  throw Error("no voxel is 0{}, so there is nothing to measure distances from. Make a mask first, with threshold", item.place());
}

Traits of_masks() {
  return {.family = Family::segmentation, .input_name = "MASK", .input_help = "A volume that is 0 between the objects"};
}

struct Distance {
  static constexpr auto name = "distance";
  static constexpr auto summary = "Find how far each voxel is from the nearest 0, in the voxel size's unit";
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
      require_countable(sums_.apply(peaks, parents_.size()), "Remove the specks first, with opening");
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
  static constexpr auto summary = "Number the objects of a mask, splitting those that touch at their necks";
  static constexpr auto example = "--depth 0.5um";
  static Traits traits() { return of_masks(); }

  std::optional<Lengths> depth;
  VolumeInput seeds;

  void parameters(auto& visit) {
    visit("depth", depth, "By how much a neck's radius must be less than both parts', in voxels along x or with a unit",
          at_least(0).otherwise("the voxel's longest side"));
    visit("seeds", seeds, "Labels that grow through the mask, one for each object", otherwise("the thickest places"));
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
    result.memory = result.memory + float_volumes(extent, 4) + PrefixSums::memory_for(extent.count());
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
