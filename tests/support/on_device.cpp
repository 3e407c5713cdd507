#include "support/on_device.hpp"

#include "exec/executor.hpp"

namespace voxmill::internal::testing {

VolumeArgument volume_of(const Grids& channels, Geometry geometry) {
  const auto [z, y, x] = channels.at(0).size;
  geometry.shape = Shape::of({z, y, x}, std::ssize(channels) / geometry.shape.t, geometry.shape.t);
  std::vector<float> values;
  for (const Grid& channel : channels)
    values.insert(values.end(), channel.values.begin(), channel.values.end());
  return std::make_shared<const Volume>(geometry, values);
}

Grids grids_of(const Volume& volume) {
  const Shape& shape = volume.shape();
  Grids grids;
  for (Index i = 0; i < shape.t * shape.c; ++i) {
    Grid& grid = grids.emplace_back(reference::Int3{shape.z, shape.y, shape.x});
    copy_converting(volume.view(i / shape.c, i % shape.c),
                    StridedView::dense(reinterpret_cast<std::byte*>(grid.values.data()),
                                       DType::float64, volume.extent()));
  }
  return grids;
}

const std::vector<std::string>& device_names() {
  static const std::vector<std::string> names{"cpu", "cuda", "cuda_compiled", "cuda_cufft"};
  return names;
}

void DeviceTest::open(const std::string& name, DeviceOptions options) {
  static const std::string why_no_gpu = list_devices().why_no_gpu;
  if (name != "cpu" && !why_no_gpu.empty()) GTEST_SKIP() << "needs a GPU, and " << why_no_gpu;
  options.poison = true;
  if (name == "cuda_compiled") options.kernels = KernelChoice::compiled;
  if (name == "cuda_cufft") options.kernels = KernelChoice::cufft;
  device_ = open_device({name == "cpu" ? DeviceKind::cpu : DeviceKind::cuda}, monitor, options);
}

void DeviceTest::TearDown() {
  if (!device_) return;
  device_->synchronize();
  EXPECT_EQ(device_->ledger().in_use().count(), 0) << "device memory was not freed";
}

Volume DeviceTest::run(std::string_view operation, const Volume& input,
                       const Arguments& arguments) {
  const VolumeArgument result =
      apply(device(), operation, arguments, {VolumeArgument(), &input}, settings, monitor);
  return converted(*result, result->dtype(), monitor);
}

Grid DeviceTest::run(std::string_view operation, const Grid& input, const Arguments& arguments,
                     const Geometry& geometry) {
  return grids_of(run(operation, *volume_of({input}, geometry), arguments)).at(0);
}

std::string DeviceTest::error_of(std::string_view operation, const Volume& input,
                                 const Arguments& arguments) {
  try {
    run(operation, input, arguments);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

}  // namespace voxmill::internal::testing
