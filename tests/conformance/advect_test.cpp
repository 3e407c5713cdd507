#include <gmock/gmock.h>

#include "conformance/table.hpp"
#include "reference/transport.hpp"

namespace voxmill::internal::testing {
namespace {

using reference::Int3;
using reference::random_grid;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

Grids random_flow(Int3 size, double speed) {
  return {random_grid(size, 3, -speed, speed), random_grid(size, 4, -speed, speed),
          random_grid(size, 5, -speed, speed)};
}

Case advect_case(Int3 size, bool carries_itself, const std::string& interpolation, int iterations) {
  const Grids velocity = carries_itself ? Grids{} : random_flow(size, 6);
  Arguments arguments{
      {"iterations", std::to_string(iterations)}, {"dt", "0.75"}, {"interpolation", interpolation}};
  if (!carries_itself) arguments["velocity"] = volume_of(velocity);
  return {fmt::format("{}_{}_{}_{}_steps", carries_itself ? "self" : "carried", interpolation,
                      label(size), iterations),
          "advect",
          arguments,
          carries_itself ? random_flow(size, 1) : Grids{random_grid(size, 1), random_grid(size, 2)},
          [=](const Grids& input) { return reference::advect(input, velocity, 0.75, iterations); },
          {},
          interpolation == "exact" ? 1e-5 : 1e-2};
}

const bool advect_added = add_cases([] {
  std::vector<Case> cases;
  for (const bool carries_itself : {false, true}) {
    for (const std::string interpolation : {"exact", "hardware"}) {
      for (const Int3 size : awkward_sizes())
        cases.push_back(advect_case(size, carries_itself, interpolation, 2));
    }
    // Far from the origin, a float32 position has few fractional bits.
    cases.push_back(advect_case({1, 2, 20000}, carries_itself, "exact", 1));
  }
  cases.push_back(advect_case({9, 10, 11}, false, "exact", 50));
  return cases;
});

class Advect : public OnEveryDevice {};

TEST_P(Advect, ChannelsAreXYZAndEdgesAreClamped) {
  for (const char* interpolation : {"exact", "hardware"}) {
    for (int axis = 0; axis < 3; ++axis) {
      const Grid input = reference::line(axis, {1, 2, 3, 4, 5});
      Grids velocity(3, Grid(input.size));
      velocity[2 - axis] = Grid(input.size, 2);
      const Arguments arguments{{"velocity", volume_of(velocity)},
                                {"dt", "0.5"},
                                {"iterations", "2"},
                                {"interpolation", interpolation}};
      EXPECT_THAT(run("advect", input, arguments).values, ElementsAre(1, 1, 1, 2, 3))
          << interpolation << axis;
    }
  }
}

TEST_P(Advect, HardwareStaysWithinItsBoundPerStep) {
  // Values span 1, and the documented bound is 1.5% of the span.
  const Grid input = random_grid({20, 21, 22}, 1);
  const Grids velocity = random_flow(input.size, 3);
  const Grid found =
      run("advect", input, {{"velocity", volume_of(velocity)}, {"interpolation", "hardware"}});
  EXPECT_THAT(found.values,
              ::testing::Pointwise(::testing::DoubleNear(0.015),
                                   reference::advect({input}, velocity, 1, 1)[0].values));
}

TEST_P(Advect, AHugeVelocityReadsTheEdge) {
  const Grid input = reference::line(2, {1, 2, 3});
  EXPECT_THAT(run("advect", input,
                  {{"velocity", volume_of(Grids(3, Grid(input.size, -3e38)))}, {"dt", "100"}})
                  .values,
              ElementsAre(3, 3, 3));
}

TEST_P(Advect, RefusesFieldsOfTheWrongShape) {
  const auto scalar = volume_of({Grid({3, 4, 5})});
  EXPECT_THAT(error_of("advect", *scalar, {}), HasSubstr("3 channels"));
  EXPECT_THAT(error_of("advect", *scalar, {{"velocity", volume_of(random_flow({3, 4, 6}, 1))}}),
              HasSubstr("must be 3 x 4 x 5"));
}

VOXMILL_ON_EVERY_DEVICE(Advect);

}  // namespace
}  // namespace voxmill::internal::testing
