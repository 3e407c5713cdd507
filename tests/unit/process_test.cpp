#include "exec/process.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "ops/operations.hpp"
#include "batch/recipe.hpp"
#include "reference/transport.hpp"
#include "support/on_device.hpp"

namespace voxmill::internal::testing {
namespace {

using ::testing::Each;

class Process : public OnEveryDevice {
 protected:
  const std::unique_ptr<Operation> heat =
      operation_named("diffuse").configure({{"iterations", "3"}, {"dt", "0.125"}}, {});
};

TEST_P(Process, ResultsComeBackInTheCallersLayout) {
  const Extent extent(3, 4, 5);
  const Grid values =
      reference::tabulate({3, 4, 5}, [](reference::Int3 p) { return p[0] * 50 + p[1] * p[2] * 7; });
  // In: uint16 with z fastest and x reversed. Out: every other float64 with y reversed, unaligned.
  std::vector<std::byte> in(120);
  const StridedView source{&in[96], DType::uint16, extent, {Bytes(2), Bytes(6), Bytes(-24)}};
  copy_converting(volume_of({values})->view(), source);
  std::vector<std::byte> out(961, std::byte{0x5A});
  const StridedView target{&out[241], DType::float64, extent, {Bytes(320), Bytes(-80), Bytes(16)}};

  process(
      device(), *heat, {Shape::of(extent)}, [&](Index, Index) { return source; },
      [&](Index, Index) { return target; }, {}, monitor);

  const Grid found = reference::tabulate(
      values.size, [&](reference::Int3 p) { return value_at(target, {p[0], p[1], p[2]}); });
  EXPECT_LE(
      reference::relative_l2({found}, {reference::diffuse(values, {1, 1, 1}, 0.125, INFINITY, 3)}),
      1e-6);
  for (std::size_t gap = 9; gap < out.size(); gap += 16)
    EXPECT_THAT(std::span(out).subspan(gap, 8), Each(std::byte{0x5A}));
}

TEST_P(Process, StopsWhenCancelled) {
  struct Impatient : Monitor {
    int steps = 0;
    void progress(std::string_view, double) override { ++steps; }
    bool cancelled() const override { return steps > 0; }
  } impatient;
  EXPECT_THROW(process(device(), *heat, *volume_of({Grid({4, 4, 4})}), {}, impatient), Cancelled);
  EXPECT_EQ(impatient.steps, 1);
}

TEST_P(Process, ReplacesNanWhenAsked) {
  const Volume result =
      process(device(), *heat, *volume_of({reference::line(0, {2, NAN, INFINITY})}),
              {.replace_nan = 2}, monitor);
  EXPECT_THAT(result.floats(), Each(2));
}

TEST_P(Process, RefusesAtOnceWhatCannotFit) {
  const HostTarget untouched = [](Index, Index) -> StridedView {
    throw std::logic_error("the data was touched");
  };
  EXPECT_THROW(process(device(), *heat, {Shape::of({20000, 20000, 20000})}, untouched, untouched,
                       {}, monitor),
               OutOfMemory);
  EXPECT_EQ(device().ledger().allocations(), 0);
}

TEST_P(Process, ALackOfMemoryLeavesTheDeviceUsable) {
  EXPECT_THROW(device().allocate({20000, 20000, 20000}), OutOfMemory);
  device().ledger().limit = Bytes(1000);
  EXPECT_THROW(process(device(), *heat, *volume_of({Grid({9, 9, 9})}), {}, monitor), OutOfMemory);
  device().ledger().limit.reset();
  EXPECT_THAT(run("diffuse", Grid({3, 3, 3}, 5), {}).values, Each(5));
}

TEST_P(Process, ARecipeInMemoryIsTiledWhereItDoesNotFit) {
  Grid grid({40, 60, 128});
  for (std::size_t i = 0; i < grid.values.size(); ++i)
    grid.values[i] = static_cast<double>(i * i % 97);
  const Operations steps = configure({{"median", {}}, {"diffuse", {}}}, {});
  const Volume whole = process(device(), steps, *volume_of({grid}), {}, monitor);
  device().ledger().limit = mebibytes(2);
  const Volume tiled = process(device(), steps, *volume_of({grid}), {}, monitor);
  EXPECT_THAT(grids_of(tiled)[0].values,
              ::testing::Pointwise(::testing::DoubleNear(1e-4), grids_of(whole)[0].values));
  EXPECT_EQ(device().ledger().limit, mebibytes(2));
}

TEST_P(Process, RefusesValuesThatFloat32CannotHold) {
  Volume huge({Shape::of({1, 1, 1})}, DType::float64);
  *reinterpret_cast<double*>(huge.bytes().data()) = 1e300;
  EXPECT_THAT(error_of("diffuse", huge, {}), ::testing::HasSubstr("too large for float32"));
}

VOXMILL_ON_EVERY_DEVICE(Process);

}  // namespace
}  // namespace voxmill::internal::testing
