#include <gmock/gmock.h>

#include <cmath>

#include "conformance/table.hpp"
#include "reference/convolution.hpp"
#include "reference/deconvolution.hpp"

namespace voxmill::internal::testing {
namespace {

using reference::Deconvolution;
using reference::Int;
using reference::Int3;
using reference::line;
using reference::random_grid;
using ::testing::Contains;
using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pointwise;

constexpr std::array<const char*, 3> boundaries{"open", "zero", "wrap"};
constexpr std::array<const char*, 4> methods{"accelerated", "rl", "wiener-butterworth", "wiener"};

Arguments arguments_of(const Grid& psf, const Deconvolution& flags) {
  Arguments arguments{
      {"psf", volume_of({psf})}, {"method", flags.method}, {"boundary", flags.boundary}};
  if (flags.method != "wiener") arguments["iterations"] = std::to_string(flags.iterations);
  if (flags.tv > 0) arguments["tv"] = std::to_string(flags.tv);
  if (flags.background > 0) arguments["background"] = std::to_string(flags.background);
  return arguments;
}

Arguments plain(const Grid& psf, int iterations) {
  return arguments_of(psf, {"rl", "wrap", iterations});
}

Case case_of(Int3 size, const Grid& psf, const Deconvolution& flags) {
  const auto [z, y, x] = flags.spacing;
  return {fmt::format("{}_{}_{}_by_{}_{}_steps{}{}", flags.method, flags.boundary, label(size),
                      label(psf.size), flags.iterations, flags.tv > 0 ? "_tv" : "",
                      flags.background > 0 ? "_background" : ""),
          "deconvolve",
          arguments_of(psf, flags),
          {random_grid(size, 1)},
          per_channel([=](const Grid& image) { return reference::deconvolve(image, psf, flags); }),
          {.spacing = {z, y, x}},
          flags.iterations > 10 ? 1e-4 : 1e-5};
}

Case case_of(Int3 size, Int3 psf_size, const Deconvolution& flags) {
  return case_of(size, random_grid(psf_size, 2, 0, 5), flags);
}

// Lopsided, with a peak.
Grid blob(Int3 size) {
  const Grid speckle = random_grid(size, 3, 1, 1.25);
  return reference::tabulate(size, [&](Int3 p) {
    double exponent = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const Int off = p[axis] - size[axis] / 2;
      exponent += std::pow(4 * static_cast<double>(off) / static_cast<double>(size[axis]), 2);
    }
    return speckle[p] * std::exp(-exponent);
  });
}

const bool deconvolve_added = add_cases([] {
  std::vector<Case> cases;
  for (const char* boundary : boundaries) {
    for (const char* method : {"accelerated", "rl"}) {
      for (const Int3 size : awkward_sizes())
        cases.push_back(case_of(size, Int3{4, 3, 6}, {method, boundary, 4}));
      cases.push_back(case_of({7, 9, 10}, blob({3, 4, 5}),
                              {method, boundary, 6, /*tv=*/0.02, 0, {0.3, 0.1, 0.15}}));
    }
    cases.push_back(case_of({11, 13, 17}, Int3{3, 4, 3}, {"rl", boundary, 100}));
    cases.push_back(case_of({11, 13, 17}, blob({5, 4, 7}), {"accelerated", boundary, 20}));
    cases.push_back(case_of({5, 7, 11}, blob({3, 4, 5}), {"rl", boundary, 3, 0, 0.25}));
    cases.push_back(case_of({4, 5, 6}, Int3{9, 12, 17}, {"accelerated", boundary, 3}));
  }
  cases.push_back(case_of({16, 16, 16}, Int3{33, 33, 33}, {"rl", "wrap", 2}));
  cases.push_back(case_of({9, 14, 15}, blob({5, 6, 7}), {"wiener", "wrap", 1, 0, 0.25}));
  cases.push_back(case_of({9, 14, 15}, blob({5, 6, 7}), {"wiener-butterworth", "wrap", 2}));
  cases.push_back(case_of({8, 9, 10}, blob({5, 6, 7}), {"wiener-butterworth", "open", 2}));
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

// Calls check(flags) for every method at every boundary.
void for_each_method(int iterations, const std::function<void(const Deconvolution&)>& check) {
  for (const std::string method : methods) {
    for (const char* boundary : boundaries) {
      SCOPED_TRACE(method + ", " + boundary);
      check({method, boundary, method == "wiener-butterworth" ? 2 : iterations});
    }
  }
}

TEST_P(Deconvolve, AnImpulseOfAnySizeGivesTheInputUnscaled) {
  Grid image = random_grid({6, 7, 10}, 1, 100, 2000);
  image[{3, 3, 3}] = 40000;
  const auto check = [&](Int side, const Deconvolution& flags) {
    Grid impulse({side, side, side});
    impulse[{side / 2, side / 2, side / 2}] = 7;
    const Grid result = run("deconvolve", image, arguments_of(impulse, flags));
    EXPECT_LE(reference::relative_l2({result}, {image}), 1e-5) << side;
    EXPECT_NEAR((result[{3, 3, 3}]), 40000, 0.4) << side;
  };
  for (const Int side : {1, 2, 3, 4, 5, 6, 7, 8, 9, 64, 65})
    check(side, {"accelerated", "open", 5});
  for_each_method(2, [&](const Deconvolution& flags) { check(4, flags); });
}

TEST_P(Deconvolve, EdgesDoNotRing) {
  std::vector<double> taps;
  for (int i = -6; i <= 6; ++i) taps.push_back(std::exp(-i * i / 8.0));
  const Grid ball = reference::tabulate(
      {13, 13, 13}, [&](Int3 p) { return taps[p[0]] * taps[p[1]] * taps[p[2]]; });
  for_each_method(50, [&](const Deconvolution& flags) {
    if (flags.boundary == "zero") return;
    for (const Grid& psf : {line(0, taps), line(1, taps), line(2, taps), ball}) {
      EXPECT_THAT(run("deconvolve", Grid({17, 19, 23}, 100), arguments_of(psf, flags)).values,
                  Each(DoubleNear(100, 0.01)))
          << label(psf.size);
    }
  });
}

TEST_P(Deconvolve, ZerosGiveNoNanAndIntensityIsKept) {
  const Grid psf = blob({5, 5, 5});
  const Grid cube = reference::tabulate({20, 21, 22}, [](Int3 p) {
    return p[0] / 7 == 1 && p[1] / 7 == 1 && p[2] / 7 == 1 ? 500 : 0;
  });
  const auto check = [&](const Deconvolution& flags) {
    const Grid result = run("deconvolve", cube, arguments_of(psf, flags));
    if (flags.method != "wiener") {
      EXPECT_THAT(result.values, Each(::testing::Ge(0)));
    }
    // The linear filter's tails run past the edges.
    const bool leaks = flags.method == "wiener" && flags.boundary != "wrap";
    EXPECT_NEAR(result.sum() / cube.sum(), 1, leaks ? 1e-2 : 1e-4);
    EXPECT_THAT(run("deconvolve", Grid(cube.size), arguments_of(psf, flags)).values, Each(0));
  };
  for_each_method(40, check);
  check({"accelerated", "open", 40, /*tv=*/0.05});
}

TEST_P(Deconvolve, ScalingTheInputScalesTheResult) {
  const Grid image = random_grid({6, 7, 10}, 1);
  const auto check = [&](const Deconvolution& flags) {
    const Arguments arguments = arguments_of(blob({3, 3, 3}), flags);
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
  };
  for_each_method(5, check);
  check({"accelerated", "open", 5, /*tv=*/0.01});
}

TEST_P(Deconvolve, LightThatThePsfCannotExplainSpoilsNothing) {
  const Grid image = random_grid({6, 7, 10}, 1);
  for (int axis = 0; axis < 3; ++axis) {
    const Grid result =
        run("deconvolve", image, arguments_of(line(axis, {0, 0, 1}), {"accelerated", "zero", 10}));
    Int3 moved{2, 3, 4};
    ++moved[axis];
    EXPECT_NEAR((result[{2, 3, 4}]), image[moved], 1e-4) << axis;
  }
}

TEST_P(Deconvolve, BackgroundIsClippedAtZeroAndCounted) {
  const Volume counts = converted(*volume_of({line(2, {95, 100, 105})}), DType::uint16, monitor);
  const Arguments arguments{
      {"psf", volume_of({line(2, {1})})}, {"background", "100"}, {"method", "accelerated"}};
  EXPECT_THAT(grids_of(run("deconvolve", counts, arguments))[0].values,
              Pointwise(DoubleNear(1e-4), {0, 0, 5}));
  EXPECT_THAT(monitor.warnings, ElementsAre(HasSubstr("1 voxels (33.3%) lie below")));
}

TEST_P(Deconvolve, FindsTheBackground) {
  const Grid image = reference::tabulate({9, 40, 50}, [](Int3 p) { return p[2] > 20 ? 130 : 100; });
  const Grid result =
      run("deconvolve", image,
          {{"psf", volume_of({line(2, {1})})}, {"background", "auto"}, {"method", "accelerated"}});
  EXPECT_NEAR((result[{4, 4, 4}]), 0, 1e-3);
  EXPECT_NEAR((result[{4, 4, 40}]), 30, 1e-3);
  EXPECT_THAT(monitor.notices, Contains(HasSubstr("the background is 100;")));
}

TEST_P(Deconvolve, EachChannelTakesItsOwnPsf) {
  const Grids images{random_grid({6, 7, 10}, 1), random_grid({6, 7, 10}, 2)};
  const Grids psfs{blob({3, 4, 5}), random_grid({3, 4, 5}, 4)};
  for_each_method(3, [&](const Deconvolution& flags) {
    Arguments arguments = arguments_of(psfs[0], flags);
    arguments["psf"] = volume_of(psfs);
    EXPECT_LE(reference::relative_l2(grids_of(run("deconvolve", *volume_of(images), arguments)),
                                     {run("deconvolve", images[0], arguments_of(psfs[0], flags)),
                                      run("deconvolve", images[1], arguments_of(psfs[1], flags))}),
              1e-6);
  });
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
