#include <cmath>

#include "conformance/table.hpp"

// tests/python holds random rules and the gallery against NumPy.

namespace voxmill::internal::testing {
namespace {

using reference::Int3;
using reference::random_grid;
using reference::tabulate;

Grids waves(Grids fields, const std::string& boundary) {
  for (int step = 0; step < 3; ++step) {
    const Grid u = fields[0];
    const auto next = [&](Int3 p) {
      double around = 0;
      for (int side = 0; side < 6; ++side) {
        Int3 neighbour = p;
        neighbour.at(side / 2) += side % 2 == 0 ? -1 : 1;
        around += u.extended(neighbour, boundary) - u[p];
      }
      return 2 * u[p] - fields[1][p] + 0.25 * around + step;
    };
    fields = {tabulate(u.size, next), u};
  }
  return fields;
}

const bool rules_added = add_cases([] {
  std::vector<Case> cases;
  for (const Int3 size : awkward_sizes()) {
    const Grids input{random_grid(size, 1), random_grid(size, 2)};
    for (const std::string boundary : {"zero", "nearest", "reflect", "mirror", "wrap"}) {
      cases.push_back(
          {label(size) + "_" + boundary,
           "evolve",
           {{"rule",
             "field u; field old; t = 2 * u - old + laplacian(u) / 4 + step; old = u; u = t"},
            {"iterations", "3"},
            {"boundary", boundary}},
           input,
           [=](const Grids& start) { return waves(start, boundary); }});
    }
    cases.push_back(
        {label(size),
         "calculate",
         {{"formula", "exp(a) * a[-1,2,5] - mean(a)"}},
         input,
         per_channel([](const Grid& a) {
           const double mean = a.sum() / static_cast<double>(a.values.size());
           return tabulate(a.size, [&](Int3 p) {
             return std::exp(a[p]) * a.extended({p[0] - 1, p[1] + 2, p[2] + 5}, "reflect") - mean;
           });
         })});
    cases.push_back({label(size),
                     "generate",
                     {{"formula", "0.5 + x + 10 * y * z"},
                      {"size", fmt::format("{},{},{}", size[0], size[1], size[2])}},
                     {input[0]},
                     per_channel([](const Grid& any) {
                       return tabulate(any.size, [&](Int3 p) {
                         for (int axis = 0; axis < 3; ++axis) p.at(axis) -= any.size.at(axis) / 2;
                         return 0.5 + static_cast<double>(p[2] + 10 * p[1] * p[0]);
                       });
                     })});
  }
  return cases;
});

}  // namespace
}  // namespace voxmill::internal::testing
