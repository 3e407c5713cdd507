#include "support/on_device.hpp"

namespace voxmill::internal::testing {
namespace {

struct HeavyCall {
  std::string name;
  std::string device;
  std::string operation;
  Arguments arguments;
};

std::vector<HeavyCall> heavy_calls() {
  const Arguments direct{{"kernel", volume_of({reference::random_grid({3, 5, 5}, 2)})},
                         {"evaluation", "direct"}};
  const auto rule = [](const char* text) { return Arguments{{"rule", text}, {"iterations", "4"}}; };
  return {{"median", "cuda", "median", {{"size", "5"}}},
          {"marching_median", "cuda_compiled", "median", {{"size", "5"}}},
          {"direct", "cuda", "convolve", direct},
          {"marching_direct", "cuda_compiled", "convolve", direct},
          {"lines", "cuda", "gaussian", {{"sigma", "20"}}},
          {"rule", "cuda", "evolve", rule("field u; u = u - mean(u) / 2 + laplacian(u) / 8")},
          {"double_steps", "cuda", "evolve", rule("field u; u = u + laplacian(u) / 8")}};
}

// A card so slow that a launch may take only one block.
class ShortLaunches : public DeviceTest, public ::testing::WithParamInterface<HeavyCall> {
 protected:
  void SetUp() override { open(GetParam().device); }
  Grid result() { return run(GetParam().operation, image_, GetParam().arguments); }

 private:
  Grid image_ = reference::random_grid({40, 70, 150}, 1);
};

TEST_P(ShortLaunches, GiveTheSameResult) {
  const Grid whole = result();
  open(GetParam().device, {.work_per_launch = 1});
  EXPECT_EQ(result().values, whole.values);
}

INSTANTIATE_TEST_SUITE_P(, ShortLaunches, ::testing::ValuesIn(heavy_calls()),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace voxmill::internal::testing
