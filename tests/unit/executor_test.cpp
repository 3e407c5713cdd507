#include "exec/executor.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "batch/outputs.hpp"
#include "reference/transport.hpp"
#include "support/files.hpp"
#include "support/on_device.hpp"

namespace voxmill::internal::testing {
namespace {

using ::testing::Each;

class Execution : public OnEveryDevice {
 protected:
  std::shared_ptr<const Program> program(const Recipe& recipe) {
    return checked_program(recipe, files, monitor);
  }
  Grids result_of(const Recipe& recipe, const VolumeArgument& input) {
    return grids_of(*std::get<VolumeArgument>(
        evaluate(device(), program(recipe), files, input, settings, monitor)));
  }

  const Arguments heat{{"iterations", "3"}, {"dt", "0.125"}};
  Files files;
};

TEST_P(Execution, ResultsComeBackInTheCallersLayout) {
  const Extent extent(3, 4, 5);
  const Grid values =
      reference::tabulate({3, 4, 5}, [](reference::Int3 p) { return p[0] * 50 + p[1] * p[2] * 7; });
  // In: uint16 with z fastest and x reversed. Out: every other float64 with y reversed, unaligned.
  std::vector<std::byte> in(120);
  const StridedView source{&in[96], DType::uint16, extent, {Bytes(2), Bytes(6), Bytes(-24)}};
  copy_converting(volume_of({values})->view(), source);
  std::vector<std::byte> out(961, std::byte{0x5A});
  const StridedView target{&out[241], DType::float64, extent, {Bytes(320), Bytes(-80), Bytes(16)}};

  Executor executor(device(), program({{"diffuse", heat}}), files, settings);
  executor.set_input(
      std::make_shared<Source>(Geometry{Shape::of(extent)}, Block::of(source, 0, 0, {})));
  executor.run(0, std::make_shared<ArraySink>(Array{Block::of(target, 0, 0, {})}), monitor);

  const Grid found = reference::tabulate(
      values.size, [&](reference::Int3 p) { return value_at(target, {p[0], p[1], p[2]}); });
  EXPECT_LE(
      reference::relative_l2({found}, {reference::diffuse(values, {1, 1, 1}, 0.125, INFINITY, 3)}),
      1e-6);
  for (std::size_t gap = 9; gap < out.size(); gap += 16)
    EXPECT_THAT(std::span(out).subspan(gap, 8), Each(std::byte{0x5A}));
}

TEST_P(Execution, StopsWhenCancelled) {
  struct Impatient : Monitor {
    int steps = 0;
    void progress(std::string_view, double) override { ++steps; }
    bool cancelled() const override { return steps > 0; }
  } impatient;
  EXPECT_THROW(apply(device(), "diffuse", heat, volume_of({Grid({4, 4, 4})}), {}, impatient),
               Cancelled);
  EXPECT_EQ(impatient.steps, 1);
}

TEST_P(Execution, ReplacesNanWhenAsked) {
  settings.replace_nan = 2;
  const Volume result = run("diffuse", *volume_of({reference::line(0, {2, NAN, INFINITY})}), heat);
  EXPECT_THAT(result.floats(), Each(2));
}

TEST_P(Execution, RefusesAtOnceWhatCannotFit) {
  Executor executor(device(), program({{"power-spectrum", {}}}), files, settings);
  executor.set_input(std::make_shared<Source>(
      Geometry{Shape::of({20000, 20000, 20000})}, DType::float32,
      [](Index, Index) -> ConstStridedView { throw std::logic_error("touched"); }));
  EXPECT_THROW(executor.run(0, nullptr, monitor), OutOfMemory);
  EXPECT_EQ(device().ledger().allocations(), 0);
}

TEST_P(Execution, ALackOfMemoryLeavesTheDeviceUsable) {
  EXPECT_THROW(device().allocate({20000, 20000, 20000}), OutOfMemory);
  device().ledger().limit = Bytes(1000);
  EXPECT_THROW(run("diffuse", Grid({9, 9, 9}), heat), OutOfMemory);
  device().ledger().limit.reset();
  EXPECT_THAT(run("diffuse", Grid({3, 3, 3}, 5), {}).values, Each(5));
}

// Each is small enough to fit whole, and is then run in ever less memory.
TEST_P(Execution, BranchesGiveTheSameInAnyMemory) {
  const VolumeArgument input = volume_of(
      {reference::random_grid({40, 60, 128}, 1), reference::random_grid({40, 60, 128}, 2)});
  const std::vector<Recipe> recipes{
      {{"median", {}}, {"diffuse", {}}},
      {{"gaussian", {}, "smooth"}, {"arithmetic", {{"subtract", "@smooth"}}, "", "@input"}},
      {{"median", {}, "clean"},
       {"gaussian", {}, "smooth"},
       {"arithmetic", {{"divide", "@smooth"}}, "", "@clean"}},
      {{"gaussian", {{"boundary", "wrap"}}},
       {"maximum", {{"boundary", "wrap"}}},
       {"crop", {{"start", "0,50,3"}}}},
      {{"select", {{"channels", "1"}}},
       {"gradient", {}},
       {"gaussian", {}},
       {"advect", {{"iterations", "4"}}}},
      {{"project", {{"method", "mean"}}, "flat"},
       {"arithmetic", {{"divide", "@flat"}}, "", "@input"},
       {"project", {{"axis", "x"}}}},
      {{"crop", {{"size", "3"}}, "kernel"}, {"convolve", {{"kernel", "@kernel"}}, "", "@input"}},
      {{"minimum", {{"only-channels", "0"}}, "low"},
       {"merge", {{"others", "@low"}}, "", "@input"},
       {"gaussian", {}}},
  };
  for (std::size_t i = 0; i < recipes.size(); ++i) {
    device().ledger().limit.reset();
    const Grids whole = result_of(recipes[i], input);
    for (const Index kibibytes : {6000, 2000, 900}) {
      device().ledger().limit = Bytes(kibibytes << 10);
      EXPECT_LE(reference::relative_l2(result_of(recipes[i], input), whole), 1e-5)
          << i << " in " << kibibytes;
      EXPECT_EQ(device().ledger().limit, Bytes(kibibytes << 10));
    }
  }
}

TEST_P(Execution, ASharedStepRunsOnceForEachItem) {
  Index steps = 0;
  settings.after_step = [&](const Iterate&) { ++steps; };
  const Recipe recipe{{"diffuse", heat, "warm"},
                      {"arithmetic", {{"multiply", "2"}}, "twice"},
                      {"arithmetic", {{"subtract", "@warm"}}}};
  const Grid values = reference::random_grid({4, 5, 6}, 1);
  const Grids found = result_of(recipe, volume_of({values, values}));
  EXPECT_EQ(steps, 2 * (3 + 1 + 1));
  EXPECT_LE(reference::relative_l2({found.at(1)},
                                   {reference::diffuse(values, {1, 1, 1}, 0.125, INFINITY, 3)}),
            1e-6);
}

TEST_P(Execution, WhatTwoOutputsShareIsComputedOnce) {
  const ScratchFolder folder;
  Index steps = 0;
  settings.after_step = [&](const Iterate&) { ++steps; };
  const Recipe recipe{{"diffuse", heat, "warm"},
                      {"project", {}, "", {}, {{0, "flat.npy"}}},
                      {"median", {}, "", "@warm"}};
  const auto all = program(recipe);
  Executor executor(device(), all, files, settings);
  executor.set_input(std::make_shared<Source>(volume_of({Grid({4, 5, 6}, 1)})));
  Drain drain(mebibytes(1));
  Outputs(*all, destinations_of(recipe, folder / "out.npy"), {}, {}, monitor)
      .compute(executor, {}, drain);
  drain.wait();
  EXPECT_EQ(steps, 3 + 1 + 1);
}

TEST_P(Execution, ANewInputOutdatesOnlyWhatRestsOnIt) {
  Index steps = 0;
  settings.after_step = [&](const Iterate&) { ++steps; };
  const Recipe recipe{
      {"arithmetic", {{"multiply", "2"}}, "kernel", volume_of({Grid({1, 1, 1}, 3)})},
      {"convolve", {{"kernel", "@kernel"}}}};
  Executor executor(device(), program(recipe), files, settings);
  const auto voxel_from = [&](double value) {
    executor.set_input(std::make_shared<Source>(volume_of({Grid({2, 2, 2}, value)})));
    return std::get<VolumeArgument>(executor.value_of(1, 0, monitor))->floats()[0];
  };
  EXPECT_FLOAT_EQ(voxel_from(1), 6);
  EXPECT_FLOAT_EQ(voxel_from(5), 30);
  EXPECT_EQ(steps, 1 + 2);
  executor.invalidate(0);
  EXPECT_FLOAT_EQ(voxel_from(5), 30);
  EXPECT_EQ(steps, 3 + 2);
}

TEST_P(Execution, FilesStreamThroughItsThreads) {
  const ScratchFolder folder;
  const VolumeArgument input = volume_of(
      {reference::random_grid({30, 40, 128}, 1), reference::random_grid({30, 40, 128}, 2)});
  write_volume(folder / "in.npy", *input, {}, monitor);
  const Recipe recipe{{"gaussian", {}},
                      {"arithmetic", {{"subtract", (folder / "in.npy").string()}}}};
  const Grids whole = result_of(recipe, input);

  settings.memory = mebibytes(1);
  Files by_parts(settings.room_in({}));
  const auto steps = checked_program(recipe, by_parts, monitor);
  Executor executor(device(), steps, by_parts, settings);
  executor.set_input(std::make_shared<Source>(open_volume(folder / "in.npy", {}, monitor)));
  Drain drain(settings.buffer_allowance());
  Outputs outputs(*steps, destinations_of(recipe, folder / "out.npy"), {}, {}, monitor);
  outputs.compute(executor, settings.room_in({}), drain);
  drain.wait();
  outputs.finish();
  outputs.writing.commit->publish();
  EXPECT_GT(executor.job()->plan().at(0).tiles.count(), 2);
  EXPECT_LE(reference::relative_l2(grids_of(read_volume(folder / "out.npy", {}, monitor)), whole),
            1e-5);
}

TEST_P(Execution, RefusesValuesThatFloat32CannotHold) {
  Volume huge({Shape::of({1, 1, 1})}, DType::float64);
  *reinterpret_cast<double*>(huge.bytes().data()) = 1e300;
  EXPECT_THAT(error_of("diffuse", huge, {}), ::testing::HasSubstr("too large for float32"));
}

VOXMILL_ON_EVERY_DEVICE(Execution);

}  // namespace
}  // namespace voxmill::internal::testing
