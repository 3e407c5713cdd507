#include <gmock/gmock.h>

#include "ops/declare/binder.hpp"
#include "support/layers.hpp"

namespace voxmill::internal::testing {
namespace {

using ::testing::HasSubstr;

struct Sample {
  Lengths sigma{1.5};
  Counts size{3, 3, 3};
  Boundary boundary = Boundary::reflect;
  std::optional<double> weight;
  Index count = 0;

  void parameters(auto& visit) {
    visit("sigma", sigma, "Width", at_least(0));
    visit("size", size, "Size", at_least(1).at_most(9));
    visit("boundary", boundary, "Edge");
    visit("weight", weight, "Weight", above(0).otherwise("none"));
    visit("count", count, "Count", required());
  }
};

Sample with(const std::string& name, const std::string& text) {
  return configured<Sample>({{name, text}, {"count", "1"}});
}

std::string refusal(const std::string& name, const std::string& text) {
  try {
    with(name, text);
  } catch (const UsageError& error) {
    return error.what();
  }
  return "";
}

TEST(Parameters, AreDescribedWithTheirDefaults) {
  const std::vector<Parameter> parameters = parameters_of<Sample>();
  EXPECT_EQ(parameters[0].full_help(), "Width (at least 0; default: 1.5)");
  EXPECT_EQ(parameters[2].placeholder(), "zero|nearest|reflect|mirror|wrap");
  EXPECT_EQ(parameters[3].full_help(), "Weight (above 0; default: none)");
  EXPECT_EQ(parameters[4].full_help(), "Count (required)");
}

TEST(Parameters, PerAxisValuesAreOneOrZYX) {
  EXPECT_EQ(with("size", "5").size, (Counts{5, 5, 5}));
  EXPECT_EQ(with("size", "1, 2,3").size, (Counts{1, 2, 3}));
  EXPECT_THAT(refusal("size", "1,2"), HasSubstr("z,y,x"));
}

TEST(Parameters, LengthsWithAUnitFollowTheVoxelSize) {
  const Geometry geometry{
      .shape = Shape::of({4, 4, 4}), .spacing = {0.5, 0.25, 0.125}, .unit = "um"};
  const auto voxels = [&](const char* text) {
    const PerAxis<double> found = with("sigma", text).sigma.in_voxels(geometry, "sigma");
    return std::vector{found.z, found.y, found.x};
  };
  const auto near = [](const std::vector<double>& expected) {
    return ::testing::Pointwise(::testing::DoubleNear(1e-12), expected);
  };
  EXPECT_THAT(voxels("2"), near({2, 2, 2}));
  EXPECT_THAT(voxels("500nm"), near({1, 2, 4}));
  EXPECT_THAT(voxels("1,0.5,0.25 um"), near({2, 2, 2}));
  EXPECT_THAT(voxels("1um,3,3"), near({2, 3, 3}));
  EXPECT_THROW(with("sigma", "1um").sigma.in_voxels({Shape::of({4, 4, 4})}, "sigma"), UsageError);
}

TEST(Parameters, MistakesAreNamed) {
  EXPECT_THAT(refusal("sigmas", "1"), HasSubstr("Did you mean 'sigma'?"));
  EXPECT_THAT(refusal("boundary", "reflct"), HasSubstr("Did you mean 'reflect'?"));
  EXPECT_THAT(refusal("sigma", "-1"), HasSubstr("--sigma must be at least 0"));
  EXPECT_THAT(refusal("sigma", "1furlong"), HasSubstr("unit"));
  EXPECT_THAT(refusal("size", "2.5"), HasSubstr("whole number"));
  EXPECT_THAT(refusal("weight", "0"), HasSubstr("above 0"));
  EXPECT_THAT(refusal("weight", "nan"), HasSubstr("a number"));
  EXPECT_THAT(refusal("weight", "1e300"), HasSubstr("float32"));
  EXPECT_THROW(configured<Sample>({}), UsageError);
}

}  // namespace
}  // namespace voxmill::internal::testing
