#include <gmock/gmock.h>

#include <cmath>

#include "conformance/table.hpp"
#include "reference/convolution.hpp"

namespace voxmill::internal::testing {
namespace {

using reference::Int;
using reference::Int3;
using reference::line;
using reference::random_grid;
using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pointwise;

Arguments plain(const Grid& psf, int iterations) {
  return {{"psf", volume_of({psf})},
          {"iterations", std::to_string(iterations)},
          {"method", "rl"},
          {"boundary", "wrap"}};
}

Case plain_case(Int3 size, Int3 psf_size, int iterations) {
  const Grid psf = random_grid(psf_size, 2, 0, 5);
  return {fmt::format("{}_by_{}_{}_steps", label(size), label(psf_size), iterations),
          "deconvolve",
          plain(psf, iterations),
          {random_grid(size, 1)},
          per_channel([=](const Grid& image) {
            return reference::richardson_lucy(image, psf, iterations);
          }),
          {},
          iterations > 10 ? 1e-4 : 1e-5};
}

const bool added = add_cases([] {
  std::vector<Case> cases;
  for (const Int3 size : awkward_sizes()) cases.push_back(plain_case(size, {4, 3, 6}, 3));
  cases.push_back(plain_case({11, 13, 17}, {3, 4, 3}, 100));
  cases.push_back(plain_case({16, 16, 16}, {33, 33, 33}, 2));
  return cases;
});

class Deconvolve : public OnEveryDevice {
 protected:
  void expect_one_step(const std::vector<double>& taps,
                       const std::vector<double>& around_the_point) {
    std::vector<double> point(32);
    point[16] = 1000;
    std::vector<double> expected(32);
    std::ranges::copy(around_the_point, expected.begin() + 16 - std::ssize(around_the_point) / 2);
    for (int axis = 0; axis < 3; ++axis) {
      const Grid blurred = reference::convolve(line(axis, point), line(axis, taps), "wrap");
      EXPECT_THAT(run("deconvolve", blurred, plain(line(axis, taps), 1)).values,
                  Pointwise(DoubleNear(1e-3), expected))
          << axis;
    }
  }
};

TEST_P(Deconvolve, AnEvenPsfDoesNotShiftTheResult) {
  expect_one_step({.1, .2, .6, .1}, {10, 80, 200, 420, 200, 80, 10});
}

TEST_P(Deconvolve, TheBackProjectionIsFlipped) {
  expect_one_step({.1, .6, .3}, {30, 240, 460, 240, 30});
}

TEST_P(Deconvolve, AnImpulseOfAnySizeGivesTheInputUnscaled) {
  Grid image = random_grid({6, 7, 10}, 1, 100, 2000);
  image[{3, 3, 3}] = 40000;
  for (const Int side : {1, 2, 3, 4, 5, 6, 7, 8, 9, 64, 65}) {
    Grid impulse({side, side, side});
    impulse[{side / 2, side / 2, side / 2}] = 7;
    const Grid result = run("deconvolve", image, plain(impulse, 2));
    EXPECT_LE(reference::relative_l2({result}, {image}), 1e-5) << side;
    EXPECT_NEAR((result[{3, 3, 3}]), 40000, 0.4) << side;
  }
}

TEST_P(Deconvolve, EdgesDoNotRing) {
  std::vector<double> taps;
  for (int i = -6; i <= 6; ++i) taps.push_back(std::exp(-i * i / 8.0));
  for (int axis = 0; axis < 3; ++axis) {
    EXPECT_THAT(run("deconvolve", Grid({17, 19, 23}, 100), plain(line(axis, taps), 50)).values,
                Each(DoubleNear(100, 0.01)))
        << axis;
  }
}

TEST_P(Deconvolve, ZerosGiveNoNan) {
  const Arguments arguments = plain(random_grid({5, 5, 5}, 2), 40);
  const Grid cube = reference::tabulate({20, 21, 22}, [](Int3 p) {
    return p[0] / 7 == 1 && p[1] / 7 == 1 && p[2] / 7 == 1 ? 500 : 0;
  });
  const Grid result = run("deconvolve", cube, arguments);
  EXPECT_THAT(result.values, Each(::testing::Ge(0)));
  EXPECT_NEAR(result.sum() / cube.sum(), 1, 1e-4);
  EXPECT_THAT(run("deconvolve", Grid(cube.size), arguments).values, Each(0));
}

TEST_P(Deconvolve, ScalingTheInputScalesTheResult) {
  const Grid image = random_grid({6, 7, 10}, 1);
  const Arguments arguments = plain(random_grid({3, 3, 3}, 2), 5);
  const Grid result = run("deconvolve", image, arguments);
  for (const double scale : {1e-20, 1e20}) {
    const auto scaled = [&](const Grid& grid) {
      return reference::tabulate(grid.size, [&](Int3 p) { return scale * grid[p]; });
    };
    EXPECT_LE(
        reference::relative_l2({run("deconvolve", scaled(image), arguments)}, {scaled(result)}),
        1e-5)
        << scale;
  }
}

TEST_P(Deconvolve, NegativeVoxelsCountAsZeroWithAWarning) {
  EXPECT_THAT(run("deconvolve", line(2, {-5, 0, 5}), plain(line(2, {1}), 1)).values,
              Pointwise(DoubleNear(1e-4), {0, 0, 5}));
  EXPECT_THAT(monitor.warnings, ElementsAre(HasSubstr("1 negative")));
}

TEST_P(Deconvolve, RefusesAnEmptyPsf) {
  EXPECT_THAT(error_of("deconvolve", *volume_of({Grid({4, 4, 4}, 1)}), plain(Grid({3, 3, 3}), 1)),
              HasSubstr("sum above zero"));
}

VOXMILL_ON_EVERY_DEVICE(Deconvolve);

}  // namespace
}  // namespace voxmill::internal::testing
