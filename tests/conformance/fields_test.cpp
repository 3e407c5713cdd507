#include "reference/fields.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "conformance/table.hpp"
#include "reference/filters.hpp"

namespace voxmill::internal::testing {
namespace {

using reference::Int3;
using reference::random_grid;
using reference::Real3;
using reference::tabulate;
using ::testing::HasSubstr;

Geometry tall_voxels() { return {.spacing = {2, 1.5, 1}, .unit = "um"}; }
constexpr Real3 tall{2, 1.5, 1};

Grids derivatives(const Grid& image, Real3 sigma, const std::string& boundary, int order) {
  Grids along;
  for (int axis = 2; axis >= 0; --axis) {
    Int3 orders{};
    orders[axis] = order;
    Grid& grid = along.emplace_back(reference::gaussian(image, sigma, boundary, orders));
    for (double& value : grid.values) value /= std::pow(tall[axis], order);
  }
  return along;
}

void add_derivative_cases(std::vector<Case>& cases, Int3 size, const std::string& boundary) {
  const std::string name = label(size) + "_" + boundary;
  const Arguments arguments{{"sigma", "0,0.6,1.4"}, {"boundary", boundary}};
  const Real3 sigma{0, 0.6, 1.4};
  const Grids input{random_grid(size, 1, -1, 1)};
  cases.push_back({name, "gradient", arguments, input,
                   [=](const Grids& in) { return derivatives(in[0], sigma, boundary, 1); },
                   tall_voxels()});
  cases.push_back({name, "gradient-magnitude", arguments, input, per_channel([=](const Grid& in) {
                     const Grids d = derivatives(in, sigma, boundary, 1);
                     return tabulate(size,
                                     [&](Int3 p) { return std::hypot(d[0][p], d[1][p], d[2][p]); });
                   }),
                   tall_voxels()});
  cases.push_back({name, "laplacian-of-gaussian", arguments, input,
                   per_channel([=](const Grid& in) {
                     const Grids d = derivatives(in, sigma, boundary, 2);
                     return tabulate(size, [&](Int3 p) { return d[0][p] + d[1][p] + d[2][p]; });
                   }),
                   tall_voxels()});
  cases.push_back(
      {name, "difference-of-gaussians", arguments, input, per_channel([=](const Grid& in) {
         const Grid narrow = reference::gaussian(in, sigma, boundary);
         const Grid wide = reference::gaussian(in, {0, 0.96, 2.24}, boundary);
         return tabulate(size, [&](Int3 p) { return narrow[p] - wide[p]; });
       })});
}

// Cosines that the boundary continues smoothly, each of which is only scaled.
Case band_case(Int3 size, const std::string& boundary, double shortest, double longest) {
  const auto waves = [=](bool filtered) {
    return tabulate(size, [&](Int3 p) {
      double sum = 0;
      for (const double cycles : {0, 1, 2, 3}) {
        double wave = 1;
        double squared = 0;
        for (int axis = 0; axis < 3; ++axis) {
          if (size[axis] == 1) continue;
          const double f = cycles / static_cast<double>(size[axis]) / (boundary == "wrap" ? 1 : 2);
          wave *= std::cos(2 * std::numbers::pi * f * (static_cast<double>(p[axis]) + 0.5));
          squared += std::pow(f / tall[axis], 2);
        }
        const auto below = [&](double cut) { return 1 / (1 + std::pow(squared * cut * cut, 2)); };
        sum += filtered ? wave * below(shortest) * (longest > 0 ? 1 - below(longest) : 1) : wave;
      }
      return sum;
    });
  };
  Arguments arguments{{"order", "2"}, {"boundary", boundary}};
  if (shortest > 0) arguments["shortest"] = fmt::format("{}um", shortest);
  if (longest > 0) arguments["longest"] = fmt::format("{}um", longest);
  return {fmt::format("{}_{}_{}_{}", label(size), boundary, shortest, longest),
          "band-pass",
          arguments,
          {waves(false)},
          [=](const Grids&) { return Grids{waves(true)}; },
          tall_voxels()};
}

Grid spanning_0_to_1(Int3 size) {
  Grid edges = random_grid(size, 3, 0, 1);
  edges.values.front() = 0;
  edges.values.back() = 1;
  return edges;
}

const bool fields_added = add_cases([] {
  std::vector<Case> cases;
  for (const Int3 size : awkward_sizes()) {
    for (const char* boundary : {"reflect", "zero"}) add_derivative_cases(cases, size, boundary);
    cases.push_back({label(size),
                     "power-spectrum",
                     {},
                     {random_grid(size, 1, -1, 1)},
                     per_channel(reference::power_spectrum)});
  }
  for (const char* boundary : {"nearest", "mirror", "wrap"})
    add_derivative_cases(cases, {3, 4, 5}, boundary);
  for (const Int3 size : {Int3{6, 15, 8}, Int3{3, 5, 9}, Int3{67, 2, 3}, Int3{2, 71, 13}}) {
    cases.push_back({label(size),
                     "power-spectrum",
                     {},
                     {random_grid(size, 1, -1, 1)},
                     per_channel(reference::power_spectrum)});
  }
  for (const char* boundary : {"reflect", "wrap"}) {
    for (const Int3 size : {Int3{9, 14, 20}, Int3{1, 15, 32}, Int3{12, 10, 1}})
      cases.push_back(band_case(size, boundary, 8, 30));
    cases.push_back(band_case({1, 1, 251}, boundary, 20, 0));
    cases.push_back(band_case({8, 9, 10}, boundary, 0, 20));
  }
  for (const Int3 size : {Int3{4, 5, 7}, Int3{1, 3, 67}, Int3{9, 6, 1}}) {
    // Spacings count from the finest axis that is longer than one voxel.
    const double finest = size[2] > 1 ? 1 : 1.5;
    const Real3 h{2 / finest, 1.5 / finest, 1 / finest};
    cases.push_back(
        {label(size),
         "tv-denoise",
         {{"weight", "0.1"}, {"iterations", "2000"}},
         {random_grid(size, 1)},
         per_channel([=](const Grid& in) { return reference::total_variation(in, 0.1, h, 4000); }),
         tall_voxels(),
         1e-3});
    cases.push_back({label(size),
                     "gvf",
                     {{"mu", "0.1"}, {"iterations", "600"}},
                     {spanning_0_to_1(size)},
                     [=](const Grids& in) {
                       Grids flow = reference::gradient_vector_flow(in[0], 0.1, h, 1500);
                       for (Grid& component : flow) {
                         for (double& value : component.values) value /= finest;
                       }
                       return flow;
                     },
                     tall_voxels()});
  }
  return cases;
});

class Fields : public OnEveryDevice {};

TEST_P(Fields, DerivativesAreExactOnAParabolaAtAnySigma) {
  const Grid bowl = tabulate({21, 21, 21}, [](Int3 p) {
    return 50 + static_cast<double>(p[0] * p[0] + 2 * p[1] * p[1] + 3 * p[2] * p[2]);
  });
  for (const char* sigma : {"0", "0.01", "0.2", "0.4", "0.7", "2"}) {
    const Int3 centre{10, 10, 10};
    EXPECT_NEAR(run("laplacian-of-gaussian", bowl, {{"sigma", sigma}}, tall_voxels())[centre],
                2 / 4.0 + 4 / 2.25 + 6, 1e-3)
        << sigma;
    EXPECT_NEAR(run("gradient-magnitude", bowl, {{"sigma", sigma}}, tall_voxels())[centre],
                std::hypot(20 / 2.0, 40 / 1.5, 60), 1e-3)
        << sigma;
  }
}

TEST_P(Fields, GradientMakesAVectorOfEachChannel) {
  const Grids input{random_grid({3, 4, 5}, 1), random_grid({3, 4, 5}, 2)};
  const Volume both = run("gradient", *volume_of(input, {.channel_names = {"a", "b"}}), {});
  const Volume second = run("gradient", *volume_of({input[1]}), {});
  EXPECT_THAT(both.geometry().channel_names,
              ::testing::ElementsAre("a x", "a y", "a z", "b x", "b y", "b z"));
  EXPECT_TRUE(second.geometry().vector_field);
  EXPECT_EQ(grids_of(both)[4].values, grids_of(second)[1].values);
}

TEST_P(Fields, TheSpectrumLiesAtItsFrequencies) {
  const Geometry found =
      run("power-spectrum", *volume_of({Grid({4, 5, 10}, 1)}, tall_voxels()), {}).geometry();
  EXPECT_EQ(found.unit, "1/um");
  EXPECT_THAT(found.world_position({3, 2, 0}),
              ::testing::Pointwise(::testing::DoubleNear(1e-12), {-0.5, 0.0, 0.125}));
}

TEST_P(Fields, ResultsScaleWithTheInputAndZerosStayZero) {
  const Grid image = random_grid({5, 6, 7}, 1);
  for (const char* operation : {"tv-denoise", "gvf", "gradient-magnitude"}) {
    for (const double factor : {0x1p-70, 0x1p70, 0.0}) {
      Grid expected = run(operation, image, {});
      for (double& value : expected.values) value *= factor;
      const Grid scaled = tabulate(image.size, [&](Int3 p) { return factor * image[p]; });
      EXPECT_LE(reference::relative_l2({run(operation, scaled, {})}, {expected}), 1e-5)
          << operation << factor;
    }
  }
}

TEST_P(Fields, TotalVariationLowersAStepByItsWeightOverItsWidth) {
  for (int axis = 0; axis < 3; ++axis) {
    const Grid found = run("tv-denoise", reference::line(axis, {0, 0, 0, 0, 10, 10}),
                           {{"weight", "2"}, {"iterations", "1000"}});
    EXPECT_THAT(found.values,
                ::testing::Pointwise(::testing::DoubleNear(1e-2), {0.5, 0.5, 0.5, 0.5, 9.0, 9.0}));
  }
}

TEST_P(Fields, TheFlowPointsAtAFarEdgeAndMakesNoNewExtremes) {
  Grid edges({9, 15, 15});
  edges[{4, 7, 7}] = 60000;
  const auto input = volume_of({edges}, {.spacing = {0.5, 0.1, 0.1}});
  for (const char* mu : {"1e-6", "0.2", "1000"}) {
    const Grids flow = grids_of(run("gvf", *input, {{"mu", mu}, {"iterations", "30"}}));
    EXPECT_GT((flow[0][{4, 7, 1}]), 0) << mu;
    EXPECT_LT((flow[1][{4, 13, 7}]), 0) << mu;
    EXPECT_GT((flow[2][{1, 7, 7}]), 0) << mu;
    EXPECT_LE(std::ranges::max(flow[0].values), 60000 / 0.2 * (1 + 1e-6)) << mu;
  }
}

TEST_P(Fields, RefuseWhatTheyCannotDo) {
  const auto ones = volume_of({Grid({4, 4, 4}, 1)});
  for (const char* operation : {"power-spectrum", "tv-denoise", "gvf"})
    EXPECT_THAT(error_of(operation, *volume_of({Grid({4, 4, 4}, NAN)}), {}), HasSubstr("NaN"));
  EXPECT_THAT(error_of("band-pass", *ones, {}), HasSubstr("--shortest, --longest or both"));
  EXPECT_THAT(error_of("band-pass", *ones, {{"shortest", "9"}, {"longest", "3"}}),
              HasSubstr("must be longer"));
  EXPECT_THAT(error_of("difference-of-gaussians", *ones, {{"wide-sigma", "0.5"}}),
              HasSubstr("Swap them"));
}

VOXMILL_ON_EVERY_DEVICE(Fields);

}  // namespace
}  // namespace voxmill::internal::testing
