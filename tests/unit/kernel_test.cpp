#include "ops/convolution/kernel.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "exec/files.hpp"
#include "kernels/selection.hpp"
#include "ops/convolution/evaluation.hpp"
#include "support/on_device.hpp"

namespace voxmill::internal::testing {
namespace {

using reference::Int3;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr Extent stack_extent(200, 200, 200);

VolumeArgument kernel_of(const char* text, Arguments arguments = {},
                         const Geometry& input = {Shape::of(stack_extent)}) {
  Monitor silent;
  arguments["kernel"] = text;
  Files files;
  return make_kernel(arguments, input,
                     [&](const std::string& path) { return files.whole(path, silent); });
}

Grid weights_of(const char* text, const Arguments& arguments = {},
                const Geometry& input = {Shape::of(stack_extent)}) {
  return grids_of(*kernel_of(text, arguments, input)).at(0);
}

std::string kernel_mistake_in(const char* text, const Arguments& arguments = {}) {
  try {
    kernel_of(text, arguments);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

TEST(Kernel, TypedWeightsFillRowsThenPlanes) {
  const Grid typed = weights_of("1 2 3; 4,5,6 | -1 -2 -3\n0.5 1e1 0");
  EXPECT_EQ(typed.size, (Int3{2, 2, 3}));
  EXPECT_THAT(typed.values, ElementsAre(1, 2, 3, 4, 5, 6, -1, -2, -3, 0.5, 10, 0));
  const Grid nested = weights_of("[[[1,2,3], [4,5,6]],\n [[-1,-2,-3], [0.5,10,0]]]");
  EXPECT_EQ(reference::relative_l2({nested}, {typed}), 0);
  EXPECT_EQ(weights_of("[[1], [2]]").size, (Int3{1, 2, 1}));
  EXPECT_THAT(weights_of("1,2,1", {{"normalize", "true"}}).values, ElementsAre(0.25, 0.5, 0.25));
}

TEST(Kernel, AFormulaCountsFromTheCentre) {
  const Grid ramp = weights_of("100*z + 10*y + x", {{"kernel-size", "1,2,3"}});
  EXPECT_THAT(ramp.values, ElementsAre(-11, -10, -9, -1, 0, 1));
  EXPECT_EQ(weights_of("exp(-r^2/2)").size, (Int3{9, 9, 9}));
  EXPECT_EQ(weights_of("r <= 3", {}, {Shape::of({1, 9, 9})}).size, (Int3{1, 7, 7}));
}

TEST(Kernel, ShapesMatchTheirFormulas) {
  const Arguments unit_sum{{"normalize", "true"}};
  const Arguments sized{{"normalize", "true"}, {"kernel-size", "17"}};
  const auto expect_equal = [](const Grid& shape, const Grid& formula) {
    EXPECT_LE(reference::relative_l2({shape}, {formula}), 1e-6);
  };
  expect_equal(weights_of("ball:3"), weights_of("r <= 3", unit_sum));
  expect_equal(weights_of("ball:0.3um", {}, {Shape::of(stack_extent), {0.3, 0.1, 0.1}, "um"}),
               weights_of("9*z^2 + y^2 + x^2 <= 9", unit_sum));
  expect_equal(weights_of("box:1,2,4"), Grid({1, 2, 4}, 0.125));
  expect_equal(weights_of("gaussian:2"), weights_of("exp(-r^2/8)", sized));
  expect_equal(weights_of("laplacian"), weights_of("(r == 1) - 6*(r == 0)"));
  expect_equal(weights_of("laplacian", {}, {Shape::of({1, 9, 9})}),
               weights_of("0 1 0; 1 -4 1; 0 1 0"));
  Grid gabor = weights_of("sin(2*pi*(z/2 + y*sqrt(3)/2)/5)", {{"kernel-size", "17"}});
  const Grid envelope = weights_of("gaussian:2");
  for (std::size_t i = 0; i < gabor.values.size(); ++i) gabor.values[i] *= envelope.values[i];
  expect_equal(weights_of("gabor:2:5:90:30:-90"), gabor);
}

TEST(Kernel, EveryShapeWorksWithItsDefaults) {
  for (const KernelShape& shape : kernel_shapes()) {
    std::string text = shape.name;
    for (const Parameter& parameter : shape.parameters) text += ":" + parameter.default_text;
    EXPECT_EQ(kind_of_kernel(text), KernelSource::Kind::shape) << text;
    EXPECT_NO_THROW(kernel_of(text.c_str(), {}, {Shape::of({9, 9, 9}), {0.2, 0.1, 0.1}, "um"}));
  }
}

TEST(Kernel, MistakesAreNamed) {
  for (const char* missing : {"psf.tif", "data/psf", "psf (2).npy", "x-y.nii.gz", "kernel"})
    EXPECT_THAT(kernel_mistake_in(missing), HasSubstr("no such file")) << missing;
  EXPECT_THAT(kernel_mistake_in("gausian:2"), HasSubstr("Did you mean 'gaussian'?"));
  EXPECT_THAT(kernel_mistake_in("ball"), HasSubstr("ball:RADIUS"));
  EXPECT_THAT(kernel_mistake_in("ball:-1"), HasSubstr("ball's radius must be at least 0"));
  EXPECT_THAT(kernel_mistake_in("ball:1e30"), HasSubstr("only a file may hold"));
  EXPECT_THAT(kernel_mistake_in("exp(-q)"), HasSubstr("not a formula"));
  EXPECT_THAT(kernel_mistake_in("r = 3"), HasSubstr("=="));
  EXPECT_THAT(kernel_mistake_in("1/r"), HasSubstr("x=0, y=0, z=0"));
  EXPECT_THAT(kernel_mistake_in("cos(x)"), HasSubstr("--kernel-size"));
  EXPECT_THAT(kernel_mistake_in("1 2; 3"), HasSubstr("rows of 2 and of 1"));
  EXPECT_THAT(kernel_mistake_in("box:3", {{"kernel-size", "5"}}), HasSubstr("only for a formula"));
  EXPECT_THAT(kernel_mistake_in("laplacian", {{"normalize", "true"}}), HasSubstr("sums to zero"));
}

TEST(Kernel, TheEvaluationFollowsTheCost) {
  for (const DeviceKind device : {DeviceKind::cpu, DeviceKind::cuda}) {
    const auto cheapest = [&](const char* text) {
      return cheapest_evaluation(*kernel_of(text), stack_extent, Boundary::reflect, device);
    };
    EXPECT_EQ(cheapest("laplacian"), Evaluation::direct);
    EXPECT_EQ(cheapest("gaussian:2"), Evaluation::separable);
    EXPECT_EQ(cheapest("ball:8"), Evaluation::fft);
  }
}

// A network of minima and maxima that is right for all zeros and ones is right for any values.
TEST(SelectionNetworks, AreRightForEveryInput) {
  const auto plane_of = [](unsigned bits) {
    Values<float, 9> plane{};
    for (unsigned i = 0; i < 9; ++i) plane.at[i] = static_cast<float>(bits >> i & 1U);
    return plane;
  };
  for (unsigned bits = 0; bits < 512; ++bits) {
    const auto plane = sorted(plane_of(bits));
    ASSERT_TRUE(std::ranges::is_sorted(plane.at)) << bits;
    ASSERT_EQ(std::ranges::count(plane.at, 1), std::popcount(bits));
  }
  const auto with_ones = [&](unsigned ones) { return sorted(plane_of((1U << ones) - 1)); };
  for (unsigned digits = 0; digits < 1000; ++digits) {
    const unsigned a = digits / 100;
    const unsigned b = digits / 10 % 10;
    const unsigned c = digits % 10;
    ASSERT_EQ(median_of(merged(with_ones(a), with_ones(b)), with_ones(c)), a + b + c > 13 ? 1 : 0);
  }
}

}  // namespace
}  // namespace voxmill::internal::testing
