#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "conformance/table.hpp"
#include "reference/fields.hpp"
#include "reference/filters.hpp"

// The operations that change the grid, and arithmetic.

namespace voxmill::internal::testing {
namespace {

using reference::Int3;
using reference::random_grid;
using reference::Real3;
using reference::tabulate;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

Real3 real(Int3 p) {
  return {static_cast<double>(p[0]), static_cast<double>(p[1]), static_cast<double>(p[2])};
}

Case zoom_case(Int3 size, const std::string& spline, int degree) {
  const Real3 factor{0.37, 2.3, 0.81};
  Int3 output;
  for (int axis = 0; axis < 3; ++axis)
    output[axis] = size[axis] == 1 ? 1 : std::lround(real(size)[axis] / factor[axis]);
  const auto position = [=](Int3 p) {
    Real3 at;
    for (int axis = 0; axis < 3; ++axis) {
      at[axis] = (real(p)[axis] + 0.5 - real(output)[axis] / 2) * factor[axis] +
                 real(size)[axis] / 2 - 0.5;
    }
    return at;
  };
  return {label(size) + "_" + spline,
          "resample",
          {{"voxel-size", "0.37,2.3,0.81"}, {"interpolation", spline}},
          {random_grid(size, 1)},
          per_channel([=](const Grid& in) {
            const Grid smooth = reference::gaussian(in, {0, degree > 0 ? 0.65 : 0, 0}, "reflect");
            return reference::resample(smooth, output, position, degree);
          })};
}

Case affine_case(const std::string& spline, int degree) {
  const auto position = [](Int3 p) {
    const auto [z, y, x] = real(p);
    return Real3{0.9 * z + 0.2 * y - 0.1 * x + 0.33, -0.3 * z + 0.7 * y + 0.4 * x - 1.27,
                 0.1 * z - 0.5 * y - 0.6 * x + 9.04};
  };
  return {"affine_" + spline,
          "resample",
          {{"affine", "0.9 0.2 -0.1 0.33; -0.3 0.7 0.4 -1.27; 0.1 -0.5 -0.6 9.04"},
           {"size", "6,13,17"},
           {"fill", "-2"},
           {"interpolation", spline}},
          {random_grid({5, 7, 11}, 1)},
          per_channel([=](const Grid& in) {
            return reference::resample(in, {6, 13, 17}, position, degree, -2);
          })};
}

// Each plane lies 0.37 * cos(60) / 0.1 = 1.85 voxels on from the last.
Case deskew_case(int axis, int sign, const std::string& spline, int degree) {
  Int3 output{5, 7, 11};
  output[axis] += 8;
  const auto position = [=](Int3 p) {
    Real3 at = real(p);
    at[axis] -= sign * 1.85 * at[0] + (sign < 0 ? 8 : 0);
    return at;
  };
  return {fmt::format("{}_{}_{}", axis, sign, spline),
          "deskew",
          {{"angle", std::to_string(60 * sign)},
           {"along", axis == 1 ? "y" : "x"},
           {"interpolation", spline}},
          {random_grid({5, 7, 11}, 1)},
          per_channel(
              [=](const Grid& in) { return reference::resample(in, output, position, degree); }),
          {.spacing = {0.37, 0.1, 0.1}}};
}

Case project_case(Int3 size, int axis, const std::string& method) {
  Int3 flat = size;
  flat[axis] = 1;
  const auto project = [=](const Grid& in) {
    return tabulate(flat, [&](Int3 p) {
      Grid values({1, 1, size[axis]});
      for (; p[axis] < size[axis]; ++p[axis]) values.values[p[axis]] = in[p];
      if (method == "max") return std::ranges::max(values.values);
      if (method == "min") return std::ranges::min(values.values);
      return values.sum() / (method == "mean" ? real(size)[axis] : 1);
    });
  };
  return {fmt::format("{}_{}_{}", label(size), axis, method),
          "project",
          {{"axis", std::string(1, "zyx"[axis])}, {"method", method}},
          {random_grid(size, 1, -2, 1)},
          per_channel(project)};
}

// The operand has two channels, and the input two time points as well.
Case arithmetic_case(const std::string& flag, double (*combine)(double, double), Int3 size) {
  const Grids operand{random_grid(size, 8), random_grid(size, 9)};
  Grids series;
  for (unsigned seed = 0; seed < 4; ++seed) series.push_back(random_grid({3, 5, 70}, seed, -1, 2));
  return {flag + "_" + label(size),
          "arithmetic",
          {{flag, volume_of(operand)}},
          series,
          [=](Grids in) {
            for (std::size_t i = 0; i < 4; ++i) {
              in[i] = tabulate(in[i].size, [&](Int3 p) {
                return combine(in[i][p], operand[i % 2].extended(p, "wrap"));
              });
            }
            return in;
          },
          {.shape = {.t = 2}}};
}

const bool grids_added = add_cases([] {
  std::vector<Case> cases;
  for (const auto& [spline, degree] : {std::pair{"nearest", 0}, {"linear", 1}, {"cubic", 3}}) {
    for (const Int3 size :
         {Int3{5, 7, 11}, Int3{1, 1, 1}, Int3{1, 9, 131}, Int3{2, 35, 1}, Int3{2, 3, 700}})
      cases.push_back(zoom_case(size, spline, degree));
    cases.push_back(affine_case(spline, degree));
    for (const int axis : {1, 2}) {
      for (const int sign : {1, -1}) cases.push_back(deskew_case(axis, sign, spline, degree));
    }
  }
  for (const Int3 size : {Int3{5, 7, 70}, Int3{9, 1, 1}}) {
    for (const char* method : {"max", "min", "mean", "sum"}) {
      for (int axis = 0; axis < 3; ++axis) cases.push_back(project_case(size, axis, method));
    }
  }
  cases.push_back({"a_box",
                   "crop",
                   {{"start", "1,0,3"}, {"size", "2,6,65"}},
                   {random_grid({5, 7, 70}, 1)},
                   per_channel([](const Grid& in) {
                     return tabulate({2, 6, 65},
                                     [&](Int3 p) { return in[{p[0] + 1, p[1], p[2] + 3}]; });
                   }),
                   {},
                   0});
  for (const Int3 size : {Int3{3, 5, 70}, Int3{1, 5, 70}, Int3{3, 1, 1}}) {
    cases.push_back(arithmetic_case("add", [](double a, double b) { return a + b; }, size));
    cases.push_back(arithmetic_case("subtract", [](double a, double b) { return a - b; }, size));
    cases.push_back(arithmetic_case("multiply", [](double a, double b) { return a * b; }, size));
    cases.push_back(arithmetic_case("divide", [](double a, double b) { return a / b; }, size));
    cases.push_back(
        arithmetic_case("at-least", [](double a, double b) { return std::max(a, b); }, size));
    cases.push_back(
        arithmetic_case("at-most", [](double a, double b) { return std::min(a, b); }, size));
  }
  return cases;
});

class Regridding : public OnEveryDevice {
 protected:
  // The mean position of a volume's mass, in the world.
  static WorldVector centre_of_mass(const Volume& volume) {
    const Grid grid = grids_of(volume).at(0);
    PerAxis<double> centre;
    for (int axis = 0; axis < 3; ++axis)
      centre[axis] =
          tabulate(grid.size, [&](Int3 p) { return real(p)[axis] * grid[p]; }).sum() / grid.sum();
    return volume.geometry().world_position(centre);
  }
};

TEST_P(Regridding, ASpotStaysWhereItIsInTheWorld) {
  const Grid spot = tabulate({25, 27, 31}, [](Int3 p) {
    const auto [z, y, x] = real(p);
    return std::exp(-std::pow(std::hypot(z - 12, y - 14.3, x - 13.6) / 2.5, 2));
  });
  const auto input =
      volume_of({spot}, {.spacing = {0.48, 0.32, 0.2},
                         .unit = "mm",
                         .origin = {10, -20, 30},
                         .directions = {{{0, -0.8, 0.6}, {0, 0.6, 0.8}, {-1, 0, 0}}}});
  const std::vector<std::pair<const char*, Arguments>> calls{
      {"resample", {{"isotropic", "true"}}},
      {"resample", {{"voxel-size", "450um"}, {"interpolation", "cubic"}}},
      {"resample", {{"size", "14,40,33"}}},
      {"resample", {{"affine", "[[0.8,0,0.6,-7], [0,-1,0.1,26], [-0.6,0,0.8,9], [0,0,0,1]]"}}},
      {"crop", {{"start", "2,3,4"}}},
      {"project", {{"method", "sum"}}}};
  for (const auto& [operation, arguments] : calls) {
    EXPECT_THAT(centre_of_mass(run(operation, *input, arguments)),
                ::testing::Pointwise(::testing::DoubleNear(3e-3), centre_of_mass(*input)))
        << operation << arguments.begin()->first;
  }
  const Geometry even = run("resample", *input, {{"isotropic", "true"}}).geometry();
  EXPECT_EQ(even.shape.extent(), Extent(60, 43, 31));
  for (int axis = 0; axis < 3; ++axis) EXPECT_DOUBLE_EQ(even.voxel_size()[axis], 0.2);
}

TEST_P(Regridding, ShrinkingDoesNotAlias) {
  const Grid stripes = tabulate({1, 1, 100}, [](Int3 p) { return p[2] % 2 == 0 ? 1 : -1; });
  const Int3 middle{0, 0, 10};
  EXPECT_NEAR(run("resample", stripes, {{"voxel-size", "5"}})[middle], 0, 1e-3);
  EXPECT_EQ(run("resample", stripes, {{"voxel-size", "5"}, {"no-antialias", "true"}})[middle], 1);
}

TEST_P(Regridding, AnUnknownVoxelSizeStaysUnknown) {
  const auto input = volume_of({random_grid({4, 4, 4}, 1)}, {.spacing = {std::nullopt, 2, 2}});
  const Geometry found = run("resample", *input, {{"voxel-size", "2"}}).geometry();
  EXPECT_EQ(found.spacing, (PerAxis<std::optional<double>>{std::nullopt, 4, 4}));
  EXPECT_FALSE(found.directions);
}

TEST_P(Regridding, DeskewStandsASlantedLineUpright) {
  // A step of 0.4 at 60 degrees moves the specimen 2 voxels along the sheet.
  const Grid slanted = tabulate({4, 1, 9}, [](Int3 p) { return p[2] == 7 - 2 * p[0] ? 1 : 0; });
  const Volume upright =
      run("deskew", *volume_of({slanted}, {.spacing = {0.4, 0.1, 0.1}}), {{"angle", "60"}});
  EXPECT_LE(
      reference::relative_l2(grids_of(upright),
                             {tabulate({4, 1, 15}, [](Int3 p) { return p[2] == 7 ? 1 : 0; })}),
      1e-6);
  EXPECT_DOUBLE_EQ(upright.geometry().voxel_size().z, 0.2 * std::numbers::sqrt3);
  EXPECT_FALSE(upright.geometry().directions);
}

TEST_P(Regridding, AProjectionShowsNan) {
  for (const char* method : {"max", "min", "mean", "sum"})
    EXPECT_TRUE(std::isnan(
        run("project", reference::line(0, {1, NAN, 2}), {{"method", method}}).values[0]));
}

TEST_P(Regridding, DividingByAVolumeWithZerosSaysSo) {
  const Grid found = run("arithmetic", reference::line(2, {6, 6, 0}),
                         {{"divide", volume_of({reference::line(2, {3, 0, 0})})}});
  EXPECT_THAT(found.values, ElementsAre(2, 0, 0));
  EXPECT_THAT(monitor.warnings, ElementsAre(HasSubstr("0 in 2 voxels")));
}

TEST_P(Regridding, RefusesWhatItCannotDo) {
  const auto ones = volume_of({Grid({4, 4, 4}, 1)});
  const auto expect = [&](const char* operation, const Arguments& arguments, const char* words) {
    EXPECT_THAT(error_of(operation, *ones, arguments), HasSubstr(words));
  };
  expect("resample", {}, "give --voxel-size");
  expect("resample", {{"isotropic", "true"}}, "--spacing");
  expect("resample", {{"isotropic", "true"}, {"voxel-size", "2"}}, "only one");
  expect("resample", {{"voxel-size", "1e-12"}}, "voxels long");
  expect("resample", {{"voxel-size", "1e-4"}}, "not enough memory");
  expect("resample", {{"affine", "1 0 0; 0 1 0; 0 0 1"}}, "three rows of four");
  expect("resample", {{"affine", "1 0 0 0; 1 0 0 0; 0 0 1 0"}}, "flatten");
  expect("deskew", {{"angle", "30"}}, "--spacing");
  expect("deskew", {{"angle", "0"}}, "must not be 0");
  expect("crop", {{"start", "0,4,0"}}, "past the end of y");
  expect("crop", {{"start", "1"}, {"size", "3,3,4"}}, "past the end of x");
  expect("arithmetic", {}, "exactly one");
  expect("arithmetic", {{"add", "1"}, {"multiply", "2"}}, "exactly one");
  expect("arithmetic", {{"divide", "0"}}, "must not be 0");
  expect("arithmetic", {{"add", volume_of({Grid({4, 2, 4}, 1)})}}, "the input's or 1");
  expect("arithmetic", {{"add", volume_of({Grid({4, 4, 4}, NAN)})}}, "--add holds NaN");
}

VOXMILL_ON_EVERY_DEVICE(Regridding);

}  // namespace
}  // namespace voxmill::internal::testing
