#include <algorithm>

#include "ops/grid/copying.hpp"

namespace voxmill::internal::ops {
namespace {

// The interval between the chosen time points, where they have one.
std::optional<double> interval_of(const std::vector<Index>& times, std::optional<double> seconds) {
  if (!seconds || times.size() == 1) return seconds;
  const Index step = times[1] - times[0];
  const auto is_uneven = [&](Index a, Index b) { return b - a != step; };
  if (step < 1 || std::ranges::adjacent_find(times, is_uneven) != times.end()) return std::nullopt;
  return *seconds * static_cast<double>(step);
}

struct Select {
  static constexpr auto name = "select";
  static constexpr auto summary = "Keep some channels and time points, in any order";
  static constexpr auto example = "--channels 2,0 --times 1:3";
  static Traits traits() {
    return {.family = Family::grids, .keeps_grid = false, .keeps_type = true};
  }

  Picks channels{"channels", ":"};
  Picks times{"times", ":"};

  void parameters(auto& visit) {
    visit("channels", channels, "Indices from 0, names, or ranges as in Python", otherwise("all"));
    visit("times", times, "Indices from 0, or ranges as in Python", otherwise("all"));
  }

  Footprint footprint(const Geometry& input) const {
    const std::vector<Index> cs = channels.channels_of(input);
    const std::vector<Index> ts = times.time_points_of(input);
    Geometry output = input;
    output.shape = Shape::of(input.shape.extent(), std::ssize(cs), std::ssize(ts));
    output.vector_field = input.vector_field && cs == std::vector<Index>{0, 1, 2};
    output.seconds_per_time_point = interval_of(ts, input.seconds_per_time_point);
    output.forget_channels();
    for (const Index c : cs) {
      if (!input.channel_names.empty()) output.channel_names.push_back(input.channel_names[c]);
      if (!input.acquisition.channels.empty())
        output.acquisition.channels.push_back(input.acquisition.channel(c));
    }
    return copy_footprint(output, [cs, ts](const Part& part) {
      return std::vector{Need{0, {ts[part.time_point], cs[part.channel], part.box}}};
    });
  }

  static std::unique_ptr<Runner> prepare(Device& device, const Geometry&, const Window& window) {
    return copying(device, window);
  }
};

}  // namespace

OperationType select_operation() { return declare<Select>(); }

}  // namespace voxmill::internal::ops
