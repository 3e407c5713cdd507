#include "reference/objects.hpp"

#include <algorithm>
#include <cmath>

#include "conformance/table.hpp"
#include "reference/filters.hpp"

// From an image to numbered objects.

namespace voxmill::internal::testing {
namespace {

using reference::Int3;
using reference::random_grid;
using reference::tabulate;

Grid mask_of(Int3 size, double share) {
  const Grid noise = random_grid(size, 3, 0, 1);
  return tabulate(size, [&](Int3 p) { return noise[p] < share && p != Int3{} ? 1 : 0; });
}

Grid extremes(const Grid& image, double first) {
  const Grid between = reference::rank_filter(image, {3, 5, 3}, first, "reflect");
  return reference::rank_filter(between, {3, 5, 3}, 1 - first, "reflect");
}

Grid holes_filled(const Grid& mask) {
  // In a frame of background, which is the first component.
  const auto frame = [&](int axis) -> Index { return mask.size[axis] > 1 ? 1 : 0; };
  const Int3 framed{mask.size[0] + 2 * frame(0), mask.size[1] + 2 * frame(1),
                    mask.size[2] + 2 * frame(2)};
  const Grid gaps = reference::components(
      tabulate(framed,
               [&](Int3 p) {
                 return 1 -
                        mask.extended({p[0] - frame(0), p[1] - frame(1), p[2] - frame(2)}, "zero");
               }),
      1);
  return tabulate(mask.size, [&](Int3 p) {
    return gaps[{p[0] + frame(0), p[1] + frame(1), p[2] + frame(2)}] == 1 ? 0 : 1;
  });
}

const bool objects_added = add_cases([] {
  std::vector<Case> cases;
  for (const Int3 size : awkward_sizes()) {
    const auto add = [&](const std::string& operation, const Arguments& arguments,
                         const Grid& input, const std::function<Grid(const Grid&)>& expected,
                         double tolerance = 0) {
      cases.push_back({fmt::format("{}_{}", label(size), cases.size()),
                       operation,
                       arguments,
                       {input},
                       per_channel(expected),
                       {.spacing = {0.5, 0.2, 0.3}, .unit = "nm"},
                       tolerance});
    };
    const auto each = [size](const std::function<double(const Grid&, Int3)>& value) {
      return [=](const Grid& in) { return tabulate(size, [&](Int3 p) { return value(in, p); }); };
    };
    const Grid image = random_grid(size, 1, -1, 2);
    add("threshold", {{"above", "-0.5"}}, image,
        each([](const Grid& in, Int3 p) { return in[p] > -0.5 ? 1 : 0; }));
    // A ball, and then a line of no length in the slice z = 1. No voxel lies just on a rim.
    add("paint",
        {{"strokes",
          "7 0.93 ball 0 0.3,0.4,0.5 2.1,0.4,0.5; 9 0.55 z 0 0.6,0.2,0.6; 5 9 ball 1 0,0,0"}},
        mask_of(size, 0.5), each([](const Grid& in, Int3 p) {
          const auto [z, y, x] =
              std::array{0.5 * static_cast<double>(p[0]), 0.2 * static_cast<double>(p[1]),
                         0.3 * static_cast<double>(p[2])};
          if (p[0] == 1 && std::hypot(y - 0.2, x - 0.6) < 0.55) return 9.0;
          return std::hypot(z - 0.5, y - 0.4, x - std::clamp(x, 0.3, 2.1)) < 0.93 ? 7 : in[p];
        }));
    add("opening", {{"size", "3,5,3"}}, image, [](const Grid& in) { return extremes(in, 0); });
    add("closing", {{"size", "3,5,3"}}, image, [](const Grid& in) { return extremes(in, 1); });
    add("sharpen", {{"b-factor", "0"}}, image, [](const Grid& in) { return in; }, 1e-5);
    if (image.values.size() == 1) continue;
    add("subtract-background", {{"radius", "1,2,1"}}, image,
        each([opened = extremes(image, 0)](const Grid& in, Int3 p) { return in[p] - opened[p]; }),
        1e-6);
    const auto [low, high] = std::ranges::minmax(image.values);
    add("normalize", {{"low", "0"}, {"high", "100"}}, image,
        each([=](const Grid& in, Int3 p) { return (in[p] - low) / (high - low); }), 1e-6);
    const Grid fading = tabulate(size, [&](Int3 p) {
      return 5 + (image[{0, p[1], p[2]}] + 2) / static_cast<double>(p[0] + 1);
    });
    add("correct-bleaching", {{"over", "depth"}, {"offset", "5"}}, fading,
        each([](const Grid& in, Int3 p) { return in[{0, p[1], p[2]}]; }), 1e-5);
    add("threshold", {}, mask_of(size, 0.3), [](const Grid& in) { return in; });
    for (int axes = 1; const char* connectivity : {"6", "18", "26"}) {
      add("label", {{"connectivity", connectivity}}, mask_of(size, 0.4 / axes),
          [axes](const Grid& in) { return reference::components(in, axes); });
      ++axes;
    }
    add("fill-holes", {}, mask_of(size, 0.8), holes_filled);
    add(
        "distance", {}, mask_of(size, 0.97),
        [](const Grid& in) { return reference::distances(in, {0.5, 0.2, 0.3}); }, 1e-6);
    // Voxels that are far apart are an object each.
    add("watershed", {},
        tabulate(size, [](Int3 p) { return (p[0] % 2 + p[1] % 2 + p[2] % 2) == 0 ? 1 : 0; }),
        [](const Grid& in) { return reference::components(in, 3); });
  }
  return cases;
});

}  // namespace
}  // namespace voxmill::internal::testing
