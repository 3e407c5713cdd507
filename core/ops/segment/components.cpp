#include "ops/segment/prefix_sums.hpp"
#include "ops/single_step.hpp"

namespace voxmill::internal::ops {
namespace {

constexpr Index most_runs = (Index{1} << 32) - 2;
constexpr Index largest_limit = Index{1} << 31;

enum class Connectivity { faces, edges, corners };
std::vector<std::string> choice_names(Connectivity) { return {"6", "18", "26"}; }

class Components {
 public:
  Components(Device& device, Extent extent)
      : device_(&device),
        words_{extent},
        bits_(device, words_.count()),
        firsts_(device, words_.count()),
        parents_(device, room_for(extent)),
        roots_(device, room_for(extent)),
        sums_(device, room_for(extent)) {}

  static Footprint footprint(Geometry input, DType dtype) {
    const Extent extent = input.shape.extent();
    input.labels = true;
    input.vector_field = false;
    return {.output = input,
            .memory = float_volumes(extent, 1) + List<Bits>::memory_for(Words{extent}.count()) * 2 +
                      List<Bits>::memory_for(room_for(extent)) * 2 +
                      PrefixSums::memory_for(room_for(extent)),
            .needs_finite_input = true,
            .keeps_range = true,
            .takes_any_pitch = true,
            .takes_any_target = true,
            .takes_any_input = true,
            .sweeps = true,
            .dtype = dtype};
  }

  // Of the voxels that are not 0, or with `inverts` are.
  void find(ConstField mask, bool inverts, Connectivity connectivity, bool crosses_planes) {
    const PackMask pack{mask, inverts, bits_.data()};
    for_each(*device_, pack.calls(), pack);
    for_each(*device_, words_.count(), CountRuns{runs()});
    count_ = sums_.apply(firsts_.data(), words_.count());
    if (count_ > most_runs)
      throw Error("the mask has {} runs along x, and may have {}. Smooth it, or crop it", count_,
                  most_runs);
    const Forest forest{parents_.data()};
    for_each(*device_, count_, PlantRuns{forest});
    for_each(*device_, words_.count(),
             JoinRuns{runs(), forest, static_cast<int>(connectivity) + 1, crosses_planes});
    for_each(*device_, count_, FindRoots{forest, roots_.data()});
    parents_.clear(count_ + 1);
  }

  // Gives each its size, up to `enough`. With `faces`, only what lies on those of the volume
  // counts.
  void weigh(Index enough, std::optional<PerAxis<bool>> faces = std::nullopt) const {
    for_each(*device_, words_.count(),
             WeighRuns{runs(), roots_.data(), parents_.data(), static_cast<Bits>(enough),
                       faces.has_value(), faces.value_or(PerAxis<bool>())});
  }

  // Numbers those of such a size in order, and the others 0. Gives the last number.
  Index number(Bits least, Bits most) const {
    for_each(*device_, count_ + 1,
             ChooseRoots{roots_.data(), count_, parents_.data(), least, most});
    const Index total = sums_.apply(parents_.data(), count_ + 1);
    for_each(*device_, count_, NumberRuns{roots_.data(), parents_.data()});
    return total;
  }

  void paint(Field target, Bits most, float elsewhere) const {
    const PaintRuns rule{runs(), roots_.data(), most, elsewhere, target};
    for_each(*device_, rule.calls(), rule);
  }

 private:
  static Index room_for(Extent extent) {
    return std::max(std::min(extent.rows() * divide_up(extent.x, 2), most_runs),
                    Words{extent}.count()) +
           1;
  }
  Runs runs() const { return {words_, bits_.data(), firsts_.data()}; }

  Device* device_;
  Words words_;
  List<Bits> bits_;
  List<Bits> firsts_;
  // Once the roots are found, it holds their sizes, and then their numbers.
  List<Bits> parents_;
  List<Bits> roots_;
  PrefixSums sums_;
  Index count_ = 0;
};

struct Label {
  static constexpr auto name = "label";
  static constexpr auto summary = "Number the connected objects of a mask";
  static constexpr auto example = "--connectivity 26 --min-size 50";
  static Traits traits() {
    return {.family = Family::segmentation,
            .input_name = "MASK",
            .input_help = "A volume that is 0 between the objects"};
  }

  Connectivity connectivity = Connectivity::faces;
  Index min_size = 1;
  std::optional<Index> max_size;

  void parameters(auto& visit) {
    visit("connectivity", connectivity,
          "Voxels touch by their faces, by edges too, or also by corners");
    visit("min-size", min_size, "Leave out smaller objects",
          at_least(1).at_most(largest_limit).unit("voxels"));
    visit("max-size", max_size, "Leave out larger objects",
          at_least(1).at_most(largest_limit).unit("voxels").otherwise("none"));
  }

  Footprint footprint(const Geometry& input) const {
    if (max_size && *max_size < min_size)
      throw UsageError("--max-size must be at least --min-size");
    return Components::footprint(input, DType::uint32);
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    return single_step(
        device, input.shape.extent(),
        [own = *this, parts = Components(device, input.shape.extent())](ConstField in,
                                                                        Field out) mutable {
          parts.find(in, false, own.connectivity, true);
          const bool has_limits = own.min_size > 1 || own.max_size;
          if (has_limits) parts.weigh(own.max_size ? *own.max_size + 1 : own.min_size);
          require_countable(parts.number(has_limits ? own.min_size : 0, own.max_size.value_or(~0U)),
                            "Leave out the specks with --min-size");
          parts.paint(out, ~0U, 0);
        });
  }
};

struct FillHoles {
  static constexpr auto name = "fill-holes";
  static constexpr auto summary = "Fill what a mask encloses";
  static constexpr auto example = "--by-plane";
  static Traits traits() { return Label::traits(); }

  bool by_plane = false;

  void parameters(auto& visit) {
    visit("by-plane", by_plane,
          "Take each plane alone, which also fills what the stack's ends cut open");
  }

  static Footprint footprint(const Geometry& input) {
    return Components::footprint(input, DType::uint8);
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    const Extent extent = input.shape.extent();
    const PerAxis<bool> faces{extent.z > 1 && !by_plane, extent.y > 1,
                              extent.x > 1 || extent.count() == 1};
    return single_step(
        device, extent,
        [faces, parts = Components(device, extent)](ConstField in, Field out) mutable {
          parts.find(in, true, Connectivity::faces, faces.z);
          parts.weigh(1, faces);
          parts.number(0, 0);
          parts.paint(out, 1, 1);
        });
  }
};

}  // namespace

OperationType label_operation() { return declare<Label>(); }
OperationType fill_holes_operation() { return declare<FillHoles>(); }

}  // namespace voxmill::internal::ops
