#include "backend/field_tools.hpp"
#include "ops/operations.hpp"
#include "support/on_device.hpp"

namespace voxmill::internal::testing {
namespace {

// 1291^3 is just over 2^31 voxels.
class LargeVolume : public DeviceTest {
 protected:
  void SetUp() override { open("cuda"); }

  // Runs an operation on one point near the last voxel, and compares with a small volume.
  void expect_it_to_land_on_the_point(const char* name, const Arguments& arguments,
                                      Index gibibytes) {
    if (device().free_memory() < mebibytes(1024) * gibibytes)
      GTEST_SKIP() << "needs " << gibibytes << " GiB of GPU memory";
    Grid small({9, 9, 9});
    small[{5, 6, 4}] = 1000;
    const Geometry geometry{Shape::of({1291, 1291, 1291})};
    const Box corner{{1282, 1282, 1282}, {9, 9, 9}};
    const Grid expected = run(name, small, arguments);

    const Buffer input = device().allocate(geometry.shape.extent());
    fill(device(), input, 0);
    device().upload(volume_of({small})->view(), input.field().crop(corner));
    const auto runner = operation_named(name)
                            .configure(arguments, {})
                            ->prepare(device(), geometry,
                                      {geometry.shape.extent(), geometry.shape.extent()}, monitor);
    runner->start({{input}}, monitor);
    while (!runner->finished()) runner->step(monitor);

    Volume found({Shape::of(corner.extent)}, DType::float32);
    device().download(runner->result()[0].crop(corner), found.view());
    EXPECT_LE(reference::relative_l2(grids_of(found), {expected}), 1e-5);
    const Summary rest = summarise(device(), runner->result()[0].crop({{}, {1282, 1291, 1291}}));
    EXPECT_EQ(rest.not_finite, 0);
    EXPECT_LT(std::max(rest.max, -rest.min), 0.01);
  }
};

TEST_F(LargeVolume, ConvolutionOffsetsDoNotOverflow) {
  const auto kernel = volume_of({reference::random_grid({3, 4, 5}, 1)});
  for (const char* evaluation : {"fft", "direct"}) {
    expect_it_to_land_on_the_point(
        "convolve", {{"kernel", kernel}, {"boundary", "zero"}, {"evaluation", evaluation}}, 60);
  }
}

TEST_F(LargeVolume, FilterOffsetsDoNotOverflow) {
  expect_it_to_land_on_the_point("gaussian", {{"sigma", "0.5"}}, 30);
  expect_it_to_land_on_the_point("maximum", {}, 30);
}

TEST_F(LargeVolume, StencilOffsetsDoNotOverflow) {
  expect_it_to_land_on_the_point("diffuse", {{"iterations", "3"}}, 30);
}

}  // namespace
}  // namespace voxmill::internal::testing
