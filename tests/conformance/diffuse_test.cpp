#include <gmock/gmock.h>

#include <cmath>

#include "conformance/table.hpp"
#include "reference/transport.hpp"

namespace voxmill::internal::testing {
namespace {

using reference::Int3;
using reference::random_grid;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

Case diffuse_case(Int3 size, bool heat, int iterations, reference::Real3 h) {
  Arguments arguments{{"model", heat ? "heat" : "perona-malik"},
                      {"iterations", std::to_string(iterations)},
                      {"dt", "0.125"}};
  if (!heat) arguments["kappa"] = "0.3";
  return {fmt::format("{}_{}_{}_steps", arguments["model"].text, label(size), iterations),
          "diffuse",
          arguments,
          {random_grid(size, 1), random_grid(size, 2)},
          per_channel([=](const Grid& u) {
            return reference::diffuse(u, h, 0.125, heat ? INFINITY : 0.3, iterations);
          }),
          {.spacing = {0.2 * h[0], 0.2 * h[1], 0.2 * h[2]}}};
}

const bool diffuse_added = add_cases([] {
  std::vector<Case> cases;
  for (const bool heat : {true, false}) {
    for (const Int3 size : awkward_sizes()) cases.push_back(diffuse_case(size, heat, 3, {1, 1, 1}));
    cases.push_back(diffuse_case({33, 10, 13}, heat, 4, {2.5, 1, 1.5}));
    cases.push_back(diffuse_case({9, 10, 13}, heat, 200, {1, 3, 2}));
  }
  return cases;
});

class Diffuse : public OnEveryDevice {};

TEST_P(Diffuse, TheDefaultStepSpreadsAPointEquallyInSpace) {
  for (int coarse = 0; coarse < 3; ++coarse) {
    Geometry geometry{.spacing = {0.1, 0.1, 0.1}};
    geometry.spacing[coarse] = 0.5;
    Grid point({41, 41, 41});
    point[{20, 20, 20}] = 1;
    const Grid result = run("diffuse", point, {{"iterations", "20"}}, geometry);
    EXPECT_GE(std::ranges::min(result.values), 0);
    EXPECT_EQ(std::ranges::max(result.values), (result[{20, 20, 20}]));
    EXPECT_NEAR(result.sum(), 1, 1e-5);
    const auto variance = [&](int axis) {
      return reference::tabulate(result.size,
                                 [&](Int3 p) {
                                   return result[p] *
                                          std::pow(static_cast<double>(p.at(axis) - 20) *
                                                       geometry.voxel_size()[axis],
                                                   2);
                                 })
          .sum();
    };
    EXPECT_GT(variance(0), 0.01);
    EXPECT_NEAR(variance(1) / variance(0), 1, 1e-4);
    EXPECT_NEAR(variance(2) / variance(0), 1, 1e-4);
  }
}

TEST_P(Diffuse, RefusesAnUnstableStepAndNamesTheLimit) {
  const auto input = volume_of({random_grid({4, 4, 4}, 1)});
  EXPECT_THAT(error_of("diffuse", *input, {{"dt", "0.17"}}), HasSubstr("at most 0.1666667"));
  EXPECT_EQ(error_of("diffuse", *input, {{"dt", "0.1666667"}}), "");
}

TEST_P(Diffuse, SaysWhichKappaItChose) {
  const Grid ramp = reference::line(1, {0, 3, 6, 9});
  const Grid result =
      run("diffuse", ramp, {{"model", "perona-malik"}, {"iterations", "1"}, {"dt", "0.2"}});
  EXPECT_THAT(monitor.notices, ElementsAre(HasSubstr("--kappa 3,")));
  EXPECT_LE(reference::relative_l2({result}, {reference::diffuse(ramp, {1, 1, 1}, 0.2, 3, 1)}),
            1e-6);
}

VOXMILL_ON_EVERY_DEVICE(Diffuse);

}  // namespace
}  // namespace voxmill::internal::testing
