#include <gmock/gmock.h>

#include <cmath>

#include "conformance/table.hpp"
#include "reference/convolution.hpp"

namespace voxmill::internal::testing {
namespace {

using reference::Int3;
using reference::line;
using reference::random_grid;
using ::testing::DoubleNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;

// For the separable evaluation it is a product of three lines.
Grid kernel_for(const std::string& evaluation, Int3 size, unsigned seed) {
  Grid values = random_grid(size, seed, -0.5, 1);
  if (evaluation != "separable") return values;
  return reference::tabulate(size, [&](Int3 p) {
    return values[{p[0], 0, 0}] * values[{0, p[1], size[2] - 1}] * values[{0, 0, p[2]}];
  });
}

Case convolve_case(Int3 size, Int3 kernel_size, const std::string& boundary,
                   const std::string& evaluation) {
  const Grid kernel = kernel_for(evaluation, kernel_size, 2);
  return {
      fmt::format("{}_{}_by_{}_{}", evaluation, label(size), label(kernel_size), boundary),
      "convolve",
      {{"kernel", volume_of({kernel})}, {"boundary", boundary}, {"evaluation", evaluation}},
      {random_grid(size, 1)},
      per_channel([=](const Grid& image) { return reference::convolve(image, kernel, boundary); })};
}

Case kernel_per_channel(const std::string& evaluation) {
  const Grids kernels{kernel_for(evaluation, {3, 3, 4}, 3), kernel_for(evaluation, {3, 3, 4}, 4)};
  Grids series;
  for (unsigned seed = 0; seed < 4; ++seed) series.push_back(random_grid({4, 5, 6}, seed));
  return {evaluation + "_a_kernel_per_channel",
          "convolve",
          {{"kernel", volume_of(kernels)}, {"evaluation", evaluation}},
          series,
          [=](Grids input) {
            for (std::size_t i = 0; i < 4; ++i)
              input[i] = reference::convolve(input[i], kernels[i % 2], "reflect");
            return input;
          },
          {.shape = {.t = 2}}};
}

constexpr std::array evaluations{"fft", "direct", "separable"};

const bool convolve_added = add_cases([] {
  std::vector<Case> cases;
  for (const std::string evaluation : evaluations) {
    for (const std::string boundary : {"zero", "nearest", "reflect", "mirror", "wrap"}) {
      for (const Int3 size : awkward_sizes())
        cases.push_back(convolve_case(size, {4, 5, 6}, boundary, evaluation));
      cases.push_back(convolve_case({9, 15, 21}, {3, 2, 7}, boundary, evaluation));
      cases.push_back(convolve_case({3, 4, 5}, {20, 17, 26}, boundary, evaluation));
      if (evaluation == "fft")
        cases.push_back(convolve_case({16, 16, 16}, {33, 33, 33}, boundary, evaluation));
    }
    cases.push_back(convolve_case({31, 67, 101}, {5, 6, 7}, "reflect", evaluation));
    cases.push_back(kernel_per_channel(evaluation));
  }
  for (const Int3 kernel : {Int3{1, 1, 1}, Int3{1, 4, 1}, Int3{3, 3, 3}, Int3{9, 8, 7}})
    cases.push_back(convolve_case({9, 15, 21}, kernel, "reflect", "auto"));
  return cases;
});

class Convolve : public OnEveryDevice {};

TEST_P(Convolve, AnEvenKernelDoesNotShiftTheResult) {
  for (int axis = 0; axis < 3; ++axis) {
    for (const char* evaluation : evaluations) {
      const Grid result = run("convolve", line(axis, {-1, 2, 3, -2, 0, 1, 2}),
                              {{"kernel", volume_of({line(axis, {2, 4, -1, 1})})},
                               {"boundary", "zero"},
                               {"evaluation", evaluation}});
      EXPECT_THAT(result.values, Pointwise(DoubleNear(1e-4), {15, 5, -9, 7, 6, 7, -1}))
          << axis << evaluation;
    }
  }
}

TEST_P(Convolve, AnImpulseOfAnySizeGivesTheInput) {
  const Grid image = random_grid({6, 7, 10}, 1);
  for (const reference::Int side : {1, 2, 3, 4, 5, 6, 7, 8, 9, 64, 65}) {
    Grid impulse({side, side, side});
    impulse[{side / 2, side / 2, side / 2}] = 1;
    for (const char* evaluation : evaluations) {
      const Grid result =
          run("convolve", image, {{"kernel", volume_of({impulse})}, {"evaluation", evaluation}});
      EXPECT_LE(reference::relative_l2({result}, {image}), 1e-5) << side << evaluation;
    }
  }
}

TEST_P(Convolve, KeepsTheShapeAndTheGeometry) {
  const auto input = volume_of({random_grid({31, 67, 101}, 1)},
                               {.spacing = {0.3, 0.1, 0.1}, .unit = "um", .origin = {1, 2, 3}});
  EXPECT_EQ(
      run("convolve", *input, {{"kernel", volume_of({random_grid({9, 9, 9}, 2)})}}).geometry(),
      input->geometry());
}

TEST_P(Convolve, RefusesWhatWouldSpoilTheWholeResult) {
  const auto ones = volume_of({Grid({8, 8, 8}, 1)});
  const auto with = [](double value) {
    Grid grid({8, 8, 8}, 1);
    grid[{7, 7, 7}] = value;
    return volume_of({grid});
  };
  EXPECT_THAT(error_of("convolve", *with(NAN), {{"kernel", ones}}), HasSubstr("--replace-nan"));
  EXPECT_THAT(error_of("convolve", *with(INFINITY), {{"kernel", ones}}), HasSubstr("infinity"));
  EXPECT_THAT(error_of("convolve", *ones, {{"kernel", with(NAN)}}),
              HasSubstr("--kernel holds NaN"));
  for (const char* evaluation : evaluations) {
    EXPECT_THAT(error_of("convolve", *with(3e38), {{"kernel", ones}, {"evaluation", evaluation}}),
                HasSubstr("overflowed"));
  }
}

TEST_P(Convolve, RefusesAKernelWithOtherChannels) {
  const Grid grid({3, 3, 3}, 1);
  EXPECT_THAT(error_of("convolve", *volume_of({grid}), {{"kernel", volume_of({grid, grid})}}),
              HasSubstr("2 channels"));
}

TEST_P(Convolve, BehavesAlikeInEveryEvaluation) {
  const Grid image = random_grid({4, 5, 6}, 1);
  for (const char* evaluation : evaluations) {
    const Arguments zeros{{"kernel", "0 0 0"}, {"evaluation", evaluation}};
    EXPECT_EQ(run("convolve", image, zeros).values, Grid(image.size).values) << evaluation;
    EXPECT_THAT(error_of("convolve", *volume_of({Grid(image.size, NAN)}), zeros),
                HasSubstr("--replace-nan"));
  }
  EXPECT_THAT(error_of("convolve", *volume_of({image}),
                       {{"kernel", "ball:2"}, {"evaluation", "separable"}}),
              HasSubstr("not a product"));
}

VOXMILL_ON_EVERY_DEVICE(Convolve);

}  // namespace
}  // namespace voxmill::internal::testing
