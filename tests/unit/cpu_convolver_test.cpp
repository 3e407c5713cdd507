#include "backend/cpu/cpu_convolver.hpp"

#include "backend/cpu/simd.hpp"
#include "backend/field_tools.hpp"
#include "reference/convolution.hpp"
#include "support/on_device.hpp"

namespace voxmill::internal::testing {
namespace {

class CpuConvolver : public DeviceTest, public ::testing::WithParamInterface<int> {
 protected:
  void SetUp() override { open("cpu"); }
};

TEST_P(CpuConvolver, FastLengthsAndOthersAreRightOnEveryAxis) {
  if (GetParam() > cpu::simd_width()) GTEST_SKIP() << "this processor has no such vectors";
  const Grid kernel = reference::random_grid({2, 3, 4}, 2, -1, 1);
  for (Index length = 1; length <= 4200; ++length) {
    const bool is_fast = is_fast_length(length);
    if (is_fast ? length > 256 && length % 7 != 0 && length != 4096
                : length > 40 && length % 331 != 0)
      continue;
    const int axis = static_cast<int>(length % 3);
    Extent extent(2, 3, 5);
    extent[axis] = length;
    const Grid image = reference::random_grid({extent.z, extent.y, extent.x}, 1, -1, 1);
    const auto convolver = cpu::make_convolver(device(), {.size = extent}, GetParam());
    const Spectrum spectrum = convolver->make_spectrum();
    transform_kernel(device(), *convolver, volume_of({kernel})->view(), {1, 1, 2}, spectrum);
    const Buffer data = uploaded(device(), volume_of({image})->view());
    convolver->convolve(data, spectrum, Direction::forward, data);
    Volume result({Shape::of(extent)}, DType::float32);
    device().download(data, result.view());
    EXPECT_LE(
        reference::relative_l2(grids_of(result), {reference::convolve(image, kernel, "wrap")}),
        2e-6)
        << length;
  }
}

INSTANTIATE_TEST_SUITE_P(SimdWidth, CpuConvolver, ::testing::Values(4, 8, 16),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace voxmill::internal::testing
