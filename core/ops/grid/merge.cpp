#include <algorithm>

#include "ops/grid/copying.hpp"

namespace voxmill::internal::ops {
namespace {

enum class Along { c, t, z };
std::vector<std::string> choice_names(Along) { return {"c", "t", "z"}; }

// Lays planes of each field, as far as they reach, into the result.
void stack_planes(Device& device, const std::vector<Index>& starts, const Item& item, Field out) {
  for (std::size_t i = 0; i < item.channels.size(); ++i) {
    const Index top = starts[i] + item.corners[i].z - item.origin.z;
    const Index first = std::max<Index>(top, 0);
    const Extent planes(std::min(top + item.channels[i].extent.z, out.extent.z) - first,
                        out.extent.y, out.extent.x);
    if (planes.z > 0) {
      device.copy(item.channels[i].crop({{first - top, 0, 0}, planes}),
                  out.crop({{first, 0, 0}, planes}));
    }
  }
}

// What the two contradict each other on is forgotten.
void join_acquisitions(Geometry& first, const Geometry& second, Along along) {
  Acquisition& own = first.acquisition;
  const Acquisition& other = second.acquisition;
  const auto join = [](auto& value, const auto& theirs) {
    if (theirs) value = !value || value == theirs ? theirs : std::nullopt;
  };
  join(own.na, other.na);
  join(own.immersion_index, other.immersion_index);
  join(own.modality, other.modality);
  if (own.channels.empty() && other.channels.empty()) return;
  own.channels.resize(first.shape.c);
  for (Index c = 0; c < second.shape.c; ++c) {
    if (along == Along::c) {
      own.channels.push_back(other.channel(c));
    } else if (c < first.shape.c) {
      for (const auto& [name, quantity] : Acquisition::quantities)
        join(own.channels[c].*quantity, other.channel(c).*quantity);
      if (!own.channels[c].colour) own.channels[c].colour = other.channel(c).colour;
    }
  }
}

struct Merge {
  static constexpr auto name = "merge";
  static constexpr auto summary = "Join volumes as channels, time points or planes";
  static constexpr auto example = "--along c";
  static Traits traits() {
    return {.family = Family::grids,
            .keeps_grid = false,
            .keeps_type = true,
            .input_name = "A",
            .input_help = "The first volume"};
  }

  VolumeInputs others;
  Along along = Along::c;

  void parameters(auto& visit) {
    visit("others", others, "The volumes that follow it", Terms{}.operand("B"));
    visit("along", along, "The axis along which they are joined");
  }

  Index Shape::* side() const {
    return std::array{&Shape::c, &Shape::t, &Shape::z}.at(static_cast<std::size_t>(along));
  }

  // Where each input starts along that axis, and then where the last one ends.
  std::vector<Index> starts(const Geometry& input) const {
    std::vector<Index> all{0, input.shape.*side()};
    for (const VolumeInput& other : others) all.push_back(all.back() + other->shape.*side());
    return all;
  }

  Geometry merged(const Geometry& input) const {
    Geometry output = input;
    for (const VolumeInput& other : others) {
      Geometry next = *other;
      if (!output.calibrated() && next.calibrated()) {
        output.spacing = next.spacing;
        output.unit = next.unit;
        output.origin = next.origin;
        output.directions = next.directions;
      }
      if (!output.seconds_per_time_point)
        output.seconds_per_time_point = next.seconds_per_time_point;
      std::vector<std::string>& names = output.channel_names;
      if (along != Along::c && names.empty()) names = next.channel_names;
      if (along == Along::c && !(names.empty() && next.channel_names.empty())) {
        names.resize(output.shape.c);
        next.channel_names.resize(next.shape.c);
        names.insert(names.end(), next.channel_names.begin(), next.channel_names.end());
      }
      join_acquisitions(output, *other, along);
      output.labels = output.labels && next.labels;
      output.vector_field = output.vector_field && along != Along::c;
      output.shape.*side() += next.shape.*side();
    }
    return output;
  }

  void check(const Geometry& input, Monitor& monitor) const {
    const Geometry output = merged(input);
    for (const VolumeInput& other : others) {
      Geometry next = *other;
      next.shape.*side() = input.shape.*side();
      if (next.shape != input.shape) {
        throw Error(
            "volumes that are merged along {} must agree on every other axis, but one is {} and "
            "another {}. Use crop, resample or select to match them",
            choice_names(along).at(static_cast<std::size_t>(along)), to_string(input.shape),
            to_string(other->shape));
      }
      for (std::size_t i = 0; i < 3 && along == Along::z; ++i)
        next.origin.at(i) = convert_length(output.origin.at(i), output.unit, next.unit);
      warn_if_misaligned(output, next, monitor);
      if (along != Along::c && !next.channel_names.empty() &&
          next.channel_names != output.channel_names)
        monitor.warning("the volumes' channels have different names. The first's are kept");
    }
  }

  Footprint footprint(const Geometry& input) const {
    return copy_footprint(merged(input), [axis = along, from = starts(input)](Part part) {
      if (axis != Along::z) {
        Index& position = axis == Along::c ? part.channel : part.time_point;
        const std::size_t owner = std::ranges::upper_bound(from, position) - from.begin() - 1;
        position -= from[owner];
        return std::vector{Need{owner, part}};
      }
      std::vector<Need> all;
      for (std::size_t i = 0; i + 1 < from.size(); ++i)
        all.emplace_back(i, part).part.box.corner.z -= from[i];
      return all;
    });
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input,
                                  const Window& window) const {
    if (along != Along::z) return copying(device, window);
    return single_step(device, window.output,
                       [&device, from = starts(input)](const Item& item, Field out) {
                         stack_planes(device, from, item, out);
                       });
  }
};

}  // namespace

OperationType merge_operation() { return declare<Merge>(); }

}  // namespace voxmill::internal::ops
