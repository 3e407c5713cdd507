#include <gmock/gmock.h>

#include <cmath>

#include "exec/executor.hpp"
#include "ops/operations.hpp"
#include "support/on_device.hpp"

// Every operation that runs on a device, in tiles against whole, and against its stated memory.

namespace voxmill::internal::testing {
namespace {

using reference::random_grid;

// Long rows, so that a GPU's pitch is a small part of the memory, as it is in real volumes.
constexpr reference::Int3 sides{24, 40, 900};

Grids long_grids(unsigned count, double low = 0.1, double high = 1.1) {
  Grids grids;
  while (grids.size() < count) grids.push_back(random_grid(sides, 1 + grids.size(), low, high));
  return grids;
}

const Geometry calibrated{.spacing = {0.4, 0.2, 0.2}, .unit = "um"};

// A mask of many objects, for an operation that takes one or labels.
Grids input_for(const OperationType& type) {
  Grids grids = long_grids(type.gives == ValueKind::mesh ? 1 : 2);
  for (Grid& grid : grids) {
    for (double& value : grid.values) {
      if (type.input_name == "MASK" || type.input_name == "LABELS")
        value = value < 0.8 ? 0 : std::floor(value * 100);
    }
  }
  return grids;
}

// A grid for each column.
Grids grids_of(const Value& value) {
  if (const auto* mesh = std::get_if<std::shared_ptr<const Mesh>>(&value))
    return {reference::line(2, {(*mesh)->measures().area}),
            reference::line(2, {(*mesh)->measures().volume})};
  const auto& table = std::get<Table>(value);
  Grids grids;
  for (const Column& column : table.columns) {
    std::vector<double> cells(table.size());
    for (std::size_t row = 0; row < cells.size(); ++row)
      cells[row] = std::isnan(column.number(row)) ? 0 : column.number(row);
    grids.push_back(reference::line(2, cells));
  }
  return grids;
}

// The viewer's starting values, and what an operation needs beyond them.
Arguments arguments_for(const OperationType& type) {
  Arguments arguments;
  if (type.name == "deconvolve") arguments["psf"] = volume_of({random_grid({3, 5, 5}, 9)});
  if (type.name == "arithmetic") arguments["subtract"] = volume_of(long_grids(1, 2, 5));
  if (type.name == "advect") arguments["velocity"] = volume_of(long_grids(3, -3, 3));
  if (type.name == "merge") arguments = {{"others", volume_of(long_grids(2))}, {"along", "z"}};
  if (type.name == "evolve") {
    arguments["rule"] =
        "field u; field v; u = u + laplacian(v) / 9 + random() * x; v = v[2,0,-1] * step + u";
  }
  if (type.name == "generate")
    arguments = {{"formula", "sin(r) + random()"}, {"size", "24,40,900"}};
  if (type.name == "calculate")
    arguments = {{"formula", "a * b[1,0,1] + y"}, {"others", volume_of(long_grids(2))}};
  if (type.name == "register")
    arguments = {{"fixed", volume_of(long_grids(1), calibrated)}, {"model", "deformable"}};
  if (type.name == "stitch")
    arguments = {
        {"others", volume_of(long_grids(2), calibrated)}, {"columns", "1"}, {"no-refine", "true"}};
  if (type.name == "align-channels") {
    arguments["transform"].transform =
        std::make_shared<const Transform>(Transform{{{}, {WorldMap::turning({40, 0, 0, 1})}}});
  }
  if (type.name == "fsc") arguments["other"] = volume_of(long_grids(2, 2, 5));
  if (type.name == "sharpen") arguments["b-factor"] = "-1e7";
  if (type.name == "subtract-background") arguments["radius"] = "1";
  if (type.name == "spots") arguments = {{"sigma", "0.7"}, {"threshold", "0.5"}};
  if (type.name == "paint")
    arguments["strokes"] = "3 2.1 ball 0 0,0,0 900,9,7; 4 1.1 y 0 -5,3,1 700,3,8";
  if (type.name == "crop") arguments["start"] = "3,2,1";
  if (type.name == "select") arguments["channels"] = "::-1";
  if (type.name == "difference-of-gaussians") arguments["wide-sigma"] = "1.5";
  if (type.name == "resample") {
    arguments = {{"affine", "1.1 0.1 0 -2; -0.2 0.9 0.1 1; 0.3 0 1.2 -7"},
                 {"interpolation", "cubic"},
                 {"isotropic", "false"}};
  }
  if (const Parameter* count = type.step_count()) arguments[count->name] = "3";
  for (const Parameter& parameter : type.parameters) {
    if (!parameter.terms.starting_text.empty())
      arguments.emplace(parameter.name, parameter.terms.starting_text);
  }
  return arguments;
}

class EveryOperation : public DeviceTest,
                       public ::testing::WithParamInterface<std::tuple<std::string, std::string>> {
 protected:
  struct Run {
    Grids result;
    Plan plan;
    Bytes peak;
    // It can be neither cut nor left to the host.
    bool needs_device;
  };

  void SetUp() override {
    open(std::get<1>(GetParam()));
    // A faster kernel that arrived between two runs would round differently.
    if (!IsSkipped()) device().patience = Patience::all;
  }

  // With `reversed`, from and into views that run backwards through memory.
  Run compute(bool reversed = false) {
    const OperationType& type = operation_named(std::get<0>(GetParam()));
    const auto laid_out = [&](Volume& volume) {
      Block block = block_of(volume);
      if (!reversed) return block;
      block.data += (volume.size() - size_of(volume.dtype())).count();
      for (Index& stride : block.strides) stride = -stride;
      return block;
    };
    const VolumeArgument plain = volume_of(input_for(type), calibrated);
    Volume input(plain->geometry(), DType::float32);
    convert_overlap(block_of(*plain), laid_out(input));

    Files files;
    Executor executor(device(), Program::of(type, arguments_for(type), files, monitor), files,
                      settings);
    executor.set_input(std::make_shared<Source>(input.geometry(), laid_out(input)));
    Volume output(executor.settle(0, monitor).geometry(), DType::float32);
    const bool gives_volume = type.gives == ValueKind::volume;
    const Node& node = executor.run(
        0, gives_volume ? std::make_shared<ArraySink>(Array{laid_out(output)}) : nullptr, monitor);
    Volume result(output.geometry(), DType::float32);
    convert_overlap(laid_out(output), block_of(result));
    return {gives_volume ? testing::grids_of(result) : grids_of(executor.value_of(0, 0, monitor)),
            executor.job()->plan(), device().ledger().peak(),
            node.access() == Access::whole && !node.footprint.sweeps &&
                (node.footprint.needs_whole || type.step_count() == nullptr)};
  }
};

TEST_P(EveryOperation, GivesItsWholeResultInTilesOnAnyStrides) {
  const Run whole = compute();
  ASSERT_EQ(whole.plan.at(0).tiles.count(), 1);
  const Bytes limit(whole.plan[0].memory.count() * 2 / 5);
  device().ledger().limit = limit;
  if (whole.needs_device) {
    EXPECT_THROW(compute(), OutOfMemory);
    device().ledger().limit.reset();
    EXPECT_EQ(reference::relative_l2(compute(true).result, whole.result), 0);
    return;
  }
  const Run tiled = compute(true);
  EXPECT_TRUE(tiled.plan.at(0).tiles.count() > 2 || tiled.plan[0].room_before_spilling ||
              tiled.plan[0].in_store);
  EXPECT_LE(tiled.peak, limit);
  EXPECT_LE(reference::relative_l2(tiled.result, whole.result), 1e-5);
}

TEST_P(EveryOperation, StatesEnoughMemoryAndNotFarTooMuch) {
  if (std::get<1>(GetParam()) == "cuda_cufft")
    GTEST_SKIP() << "a footprint is that of the kernels which a device chooses by itself";
  const Run whole = compute();
  const double share = static_cast<double>(whole.peak.count()) /
                       static_cast<double>(whole.plan.at(0).memory.count());
  EXPECT_LE(share, 1.1);
  // A compiled kernel may need none of the scratch that is stated for the one that stands in.
  if (std::get<1>(GetParam()) == "cuda_compiled") return;
  EXPECT_GE(share, 0.6);
}

using SpillingOperation = EveryOperation;

TEST_P(SpillingOperation, GivesItsWholeResultAsMemoryShrinks) {
  const Run whole = compute();
  for (const Index percent : {80, 50, 20}) {
    device().ledger().limit = Bytes(whole.plan.at(0).memory.count() * percent / 100);
    const Run short_of_memory = compute();
    const auto& pass = short_of_memory.plan.at(0);
    EXPECT_EQ(pass.room_before_spilling.has_value(), percent > 20) << percent;
    EXPECT_EQ(pass.tiles.count() > 1, percent == 20) << percent;
    EXPECT_LE(reference::relative_l2(short_of_memory.result, whole.result), 1e-5) << percent;
  }
}

INSTANTIATE_TEST_SUITE_P(, SpillingOperation, ::testing::Values(std::tuple("deconvolve", "cuda")),
                         [](const auto&) { return "deconvolve_cuda"; });

std::vector<std::string> device_operations() {
  std::vector<std::string> names;
  for (const OperationType& type : operations()) {
    if (!type.on_host) names.push_back(type.name);
  }
  return names;
}

INSTANTIATE_TEST_SUITE_P(, EveryOperation,
                         ::testing::Combine(::testing::ValuesIn(device_operations()),
                                            ::testing::ValuesIn(device_names())),
                         [](const auto& test) {
                           std::string name =
                               std::get<0>(test.param) + "_" + std::get<1>(test.param);
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

}  // namespace

}  // namespace voxmill::internal::testing
