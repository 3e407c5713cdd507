#include <gmock/gmock.h>

#include "backend/cuda/array.hpp"
#include "backend/cuda/cuda_device.hpp"
#include "backend/field_tools.hpp"
#include "reference/convolution.hpp"
#include "support/on_device.hpp"

namespace voxmill::internal::testing {
namespace {

using reference::Int3;

template <class T>
FieldOf<T> dense_field(T* data, Extent extent) {
  return {data, extent, extent.x, extent.x * extent.y};
}

TEST(CopyParameters, CountBytesUnlessAnEndIsAnArray) {
  std::vector<Texel4> texels(std::size_t{32} * 5 * 4);
  const FieldOf<Texel4> field{texels.data(), {4, 5, 6}, 32, Index{32} * 5};
  auto* array = reinterpret_cast<cudaArray_t>(texels.data());

  const auto linear = cuda::copy_parameters({field, {1, 2, 3}}, field, {2, 2, 3}, bytes_of<Texel4>);
  EXPECT_EQ(linear.extent.width, 48U);
  EXPECT_EQ(linear.srcPtr.ptr, field.row(1, 2) + 3);
  EXPECT_EQ(linear.srcPtr.pitch, 512U);
  EXPECT_EQ(linear.srcPtr.ysize, 5U);

  const auto mixed =
      cuda::copy_parameters({field, {1, 2, 3}}, {array, {1, 2, 3}}, {2, 2, 3}, bytes_of<Texel4>);
  EXPECT_EQ(mixed.extent.width, 3U);
  EXPECT_EQ(mixed.srcPtr.ptr, field.row(1, 2) + 3);
  EXPECT_EQ(mixed.srcPos.x, 0U);
  EXPECT_EQ(mixed.dstPos.x, 3U);
  EXPECT_EQ(mixed.dstPtr.ptr, nullptr);
}

TEST(Staging, ChunksCoverEveryVoxelOnceAndFit) {
  for (const Index capacity : {1, 4, 7, 20, 35, 80, 1000}) {
    std::vector<int> visits(105);
    for (const Box& chunk : cuda::split_into_chunks({3, 5, 7}, capacity)) {
      EXPECT_LE(chunk.extent.count(), capacity);
      const FieldOf<int> part = dense_field(visits.data(), {3, 5, 7}).crop(chunk);
      reference::tabulate({chunk.extent.z, chunk.extent.y, chunk.extent.x},
                          [&](Int3 p) { return ++part[{p[0], p[1], p[2]}]; });
    }
    EXPECT_THAT(visits, ::testing::Each(1)) << capacity;
  }
}

class GpuMemory : public DeviceTest {
 protected:
  void SetUp() override { open("cuda"); }
  cudaStream_t stream() { return cuda::CudaDevice::from(device()).stream(); }

  // A box goes host, pitched, array, array, pitched, pitched, to another corner each time.
  template <class T>
  void expect_a_box_to_survive_every_route() {
    constexpr Extent whole(7, 9, 11);
    constexpr Extent box(3, 4, 5);
    constexpr int channels = sizeof(T) / sizeof(float);  // NOLINT(bugprone-sizeof-expression)
    std::vector<T> from(whole.count());
    auto* numbers = reinterpret_cast<float*>(from.data());
    for (Index i = 0; i < whole.count() * channels; ++i) numbers[i] = static_cast<float>(i + 1);
    const auto first = device().allocate<T>(whole);
    const auto second = device().allocate<T>(whole);
    const cuda::Array3D near(whole, channels, device().ledger());
    const cuda::Array3D far(whole, channels, device().ledger());
    const std::vector<cuda::CopyEnd> route{{dense_field(from.data(), whole), {1, 2, 3}},
                                           {first.field(), {4, 0, 6}},
                                           {near.get(), {0, 5, 1}},
                                           {far.get(), {2, 2, 2}},
                                           {second.field(), {3, 1, 5}},
                                           {first.field(), {0, 4, 0}}};
    std::vector<T> expected(whole.count());
    for (Index i = 0; i < box.count(); ++i) {
      const Point p{i / 20, i / 5 % 4, i % 5};
      dense_field(expected.data(), whole).crop({{2, 3, 4}, box})[p] =
          dense_field(from.data(), whole).crop({{1, 2, 3}, box})[p];
    }
    for (std::size_t hop = 1; hop < route.size(); ++hop) {
      std::vector<T> to(whole.count());
      cuda::copy_3d(route[hop - 1], route[hop], box, bytes_of<T>, stream());
      cuda::copy_3d(route[hop], {dense_field(to.data(), whole), {2, 3, 4}}, box, bytes_of<T>,
                    stream());
      device().synchronize();
      const auto floats = [&](const std::vector<T>& values) {
        const auto* start = reinterpret_cast<const float*>(values.data());
        return std::vector(start, start + whole.count() * channels);
      };
      EXPECT_EQ(floats(to), floats(expected)) << "hop " << hop;
    }
  }
};

TEST_F(GpuMemory, OneChannelBoxesSurviveEveryRoute) {
  expect_a_box_to_survive_every_route<float>();
}

TEST_F(GpuMemory, FourChannelBoxesSurviveEveryRoute) {
  expect_a_box_to_survive_every_route<Texel4>();
}

TEST_F(GpuMemory, StagingReusesSmallSlotsForAnySize) {
  const auto input = volume_of({reference::random_grid({5, 7, 33}, 1)});
  for (const Bytes slot : {Bytes(40), Bytes(400), Bytes(2000)}) {
    cuda::Staging staging(stream(), slot);
    const Buffer buffer = device().allocate(input->extent());
    Volume output(input->geometry(), DType::float64);
    staging.upload(input->view(), buffer);
    staging.download(buffer, output.view());
    EXPECT_EQ(grids_of(output)[0].values, grids_of(*input)[0].values);
  }
}

TEST_F(GpuMemory, ShortIntegersAreWidenedOnTheDevice) {
  const auto input = volume_of({reference::tabulate({3, 5, 43}, [](Int3 p) {
    return static_cast<double>((p[0] * 215 + p[1] * 43 + p[2] - 200) * 150);
  })});
  for (const DType dtype : {DType::uint8, DType::int8, DType::uint16, DType::int16}) {
    const Volume narrow = converted(*input, dtype, monitor);
    cuda::Staging staging(stream(), Bytes(400));
    const Buffer buffer = device().allocate(input->extent());
    Volume output(input->geometry(), DType::float32);
    staging.upload(narrow.view(), buffer);
    staging.download(buffer, output.view());
    EXPECT_EQ(grids_of(output)[0].values, grids_of(narrow)[0].values) << name_of(dtype);
  }
}

TEST_F(GpuMemory, AVolumePastTheTextureLimitNamesTheWayOut) {
  const auto field = volume_of(Grids(3, Grid({1, 1, device().largest_texture().x + 1})));
  EXPECT_THAT(error_of("advect", *field, {{"interpolation", "hardware"}}),
              ::testing::HasSubstr("--interpolation exact"));
}

class Allocators : public DeviceTest, public ::testing::WithParamInterface<Allocator> {
 protected:
  void SetUp() override { open("cuda", {.allocator = GetParam()}); }
};

TEST_P(Allocators, HaveThePitchOfCudaMalloc3D) {
  for (const Index width : {1, 31, 127, 128, 129, 1000, 4097}) {
    cudaPitchedPtr rows{};
    ASSERT_EQ(cudaMalloc3D(&rows, {(bytes_of<float> * width).as_size_t(), 3, 2}), cudaSuccess);
    EXPECT_EQ(device().allocate({2, 3, width}).pitch().as_size_t(), rows.pitch) << width;
    cudaFree(rows.ptr);
  }
}

TEST_P(Allocators, ServeFftsAndTextures) {
  const Grid image = reference::random_grid({9, 10, 11}, 1);
  const Grid kernel = reference::random_grid({3, 4, 5}, 2);
  const Grid blurred = run("convolve", image, {{"kernel", volume_of({kernel})}});
  EXPECT_LE(reference::relative_l2({blurred}, {reference::convolve(image, kernel, "reflect")}),
            1e-5);
  const Arguments at_rest{{"velocity", volume_of(Grids(3, Grid(image.size)))},
                          {"interpolation", "hardware"},
                          {"iterations", "2"}};
  EXPECT_EQ(run("advect", image, at_rest).values, image.values);
}

using WithoutPools = DeviceTest;

TEST_F(WithoutPools, APoolIsNotAskedForMemory) {
  open("cuda", {.may_have_pools = false, .allocator = Allocator::pool});
  if (IsSkipped()) return;
  const Buffer buffer = device().allocate({8, 64, 64});
  cudaMemPool_t pool = nullptr;
  std::uint64_t used = 1;
  ASSERT_EQ(cudaDeviceGetDefaultMemPool(&pool, 0), cudaSuccess);
  ASSERT_EQ(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used), cudaSuccess);
  EXPECT_EQ(used, 0);
  const Grid image = reference::random_grid({9, 10, 11}, 1);
  EXPECT_EQ(run("median", image, {{"size", "1"}}).values, image.values);
}

INSTANTIATE_TEST_SUITE_P(PitchedPoolManaged, Allocators,
                         ::testing::Values(Allocator::pitched, Allocator::pool,
                                           Allocator::managed));

}  // namespace
}  // namespace voxmill::internal::testing
