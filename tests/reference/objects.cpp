#include "reference/objects.hpp"

#include <algorithm>
#include <cmath>

namespace reference {
namespace {

std::vector<Int3> places_of(const Grid& grid) {
  std::vector<Int3> places;
  tabulate(grid.size, [&](Int3 p) { return places.emplace_back(p)[0]; });
  return places;
}

}  // namespace

Grid components(const Grid& mask, int axes) {
  const std::vector<Int3> steps = places_of(Grid({3, 3, 3}));
  Grid labels(mask.size);
  double count = 0;
  for (const Int3 first : places_of(mask)) {
    if (mask[first] == 0 || labels[first] != 0) continue;
    labels[first] = ++count;
    for (std::vector open{first}; !open.empty();) {
      const Int3 p = open.back();
      open.pop_back();
      for (const Int3 step : steps) {
        const Int3 q{p[0] + step[0] - 1, p[1] + step[1] - 1, p[2] + step[2] - 1};
        if (3 - std::ranges::count(step, 1) > axes || mask.extended(q, "zero") == 0 ||
            labels[q] != 0)
          continue;
        labels[q] = count;
        open.push_back(q);
      }
    }
  }
  return labels;
}

Grid distances(const Grid& mask, Real3 spacing) {
  std::vector<Int3> zeros = places_of(mask);
  std::erase_if(zeros, [&](Int3 p) { return mask[p] != 0; });
  return tabulate(mask.size, [&](Int3 p) {
    double least = HUGE_VAL;
    for (const Int3 q : zeros) {
      const auto along = [&](int axis) {
        return static_cast<double>(p[axis] - q[axis]) * spacing[axis];
      };
      least = std::min(least, std::hypot(along(0), along(1), along(2)));
    }
    return least;
  });
}

}  // namespace reference
