#include <gmock/gmock.h>

#include "batch/recipe.hpp"
#include "exec/graph.hpp"
#include "exec/schedule.hpp"
#include "support/layers.hpp"

namespace voxmill::internal::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

// Plans for a GPU and a volume of 4 GiB, neither of which exists.
class Planning : public ::testing::Test {
 protected:
  Plan plan(const Recipe& recipe, Index megabytes, Shape shape = Shape::of({1024, 1024, 1024})) {
    Monitor silent;
    graph = std::make_unique<Graph>(checked_program(recipe, files, silent), files);
    graph->set_input(std::make_shared<Source>(Geometry{shape}, DType::uint16, Source::View()));
    graph->bind_without_computing(recipe.size() - 1, silent);
    budget.available = budget.usable = mebibytes(megabytes);
    Plan made = make_plan(graph->nodes(), Graph::node_of(recipe.size() - 1), budget);
    for (const Pass& pass : made) EXPECT_LE(pass.memory, budget.usable);
    return made;
  }

  std::vector<std::string> names(const Plan& passes) const {
    std::vector<std::string> all;
    for (const Pass& pass : passes) {
      all.emplace_back();
      for (const Stage& stage : pass.stages) all.back() += graph->nodes()[stage.node].name + " ";
      all.back() += pass.tiles.count() == 1 ? "whole" : "tiled";
    }
    return all;
  }

  Files files;
  std::unique_ptr<Graph> graph;
  Budget budget{.device = {.kind = DeviceKind::cuda}};
};

TEST_F(Planning, StepsStayOnTheDeviceTogetherWhereTheyCan) {
  const Recipe recipe{{"median", {}}, {"gaussian", {}}, {"project", {}}};
  EXPECT_THAT(names(plan(recipe, 40'000)), ElementsAre("median gaussian project whole"));
  EXPECT_THAT(names(plan(recipe, 1000)), ElementsAre("median gaussian project tiled"));
}

TEST_F(Planning, AStepThatIteratesExchangesHalosInAPassOfItsOwn) {
  const Plan passes =
      plan({{"median", {}}, {"diffuse", {{"iterations", "100"}}}, {"gaussian", {}}}, 2000);
  EXPECT_THAT(names(passes), ElementsAre("median tiled", "diffuse tiled", "gaussian tiled"));
  EXPECT_GT(passes.at(1).stride, 1);
  EXPECT_GT(passes[1].tiles.halo.z, passes[1].stride);
  EXPECT_FALSE(passes[1].approximate);
  budget.tiling = Tiling::independent;
  EXPECT_TRUE(plan({{"diffuse", {}}}, 2000).at(0).approximate);
}

TEST_F(Planning, DeconvolutionKeepsItsEstimatesOnTheHostSoonerThanTile) {
  const auto psf =
      std::make_shared<const Volume>(Geometry{Shape::of({3, 3, 3})}, std::vector<float>(27, 1));
  const Recipe recipe{{"deconvolve", {{"psf", VolumeArgument(psf)}, {"iterations", "10"}}}};
  budget.spill_room = mebibytes(64'000);
  EXPECT_FALSE(plan(recipe, 40'000).at(0).room_before_spilling);
  const Plan spilled = plan(recipe, 10'000);
  EXPECT_THAT(names(spilled), ElementsAre("deconvolve whole"));
  EXPECT_TRUE(spilled[0].room_before_spilling);
  EXPECT_THAT(names(plan(recipe, 3000)), ElementsAre("deconvolve tiled"));
  budget.spill_room = mebibytes(1000);
  EXPECT_THAT(names(plan(recipe, 10'000)), ElementsAre("deconvolve tiled"));
}

TEST_F(Planning, ACropAsksOnlyForItsBoxAndTheHalosBeforeIt) {
  const Plan passes =
      plan({{"gaussian", {{"sigma", "2"}}}, {"crop", {{"start", "100"}, {"size", "32"}}}}, 16);
  EXPECT_THAT(names(passes), ElementsAre("gaussian crop whole"));
  EXPECT_EQ(passes[0].stages[0].fields.at(0), Extent(48, 48, 48));
}

TEST_F(Planning, WhatTwoStepsReadWaitsOnTheHostOnlyInTiles) {
  const Recipe recipe{
      {"median", {}, "clean"}, {"gaussian", {}}, {"arithmetic", {{"subtract", "@clean"}}}};
  EXPECT_THAT(names(plan(recipe, 40'000)), ElementsAre("median gaussian arithmetic whole"));
  EXPECT_THAT(names(plan(recipe, 1000)), ElementsAre("median tiled", "gaussian arithmetic tiled"));
}

TEST_F(Planning, CoresAreWholeChunksThatCoverTheResultOnce) {
  budget.chunk = {64, 128, 128};
  const Tiles tiles = plan({{"gaussian", {}}}, 500, Shape::of({1000, 900, 1100})).at(0).tiles;
  Index covered = 0;
  for (Index number = 0; number < tiles.count(); ++number) {
    covered += tiles[number].core.extent.count();
    for (int axis = 0; axis < 3; ++axis)
      EXPECT_EQ(tiles[number].core.corner[axis] % budget.chunk[axis], 0);
  }
  EXPECT_EQ(covered, tiles.volume.count());
}

TEST_F(Planning, ARefusalSaysWhatItWouldTake) {
  EXPECT_THAT([&] { plan({{"power-spectrum", {}}}, 1000); },
              ThrowsMessage<OutOfMemory>(
                  HasSubstr("power-spectrum cannot be tiled here, so it needs at least")));
  EXPECT_THAT([&] { plan({{"gaussian", {{"sigma", "60"}}}}, 100); },
              ThrowsMessage<OutOfMemory>(HasSubstr("gaussian even in tiles needs")));
}

TEST_F(Planning, OnlyChosenChannelsAreComputedAndAFlatFieldIsBroughtOnce) {
  const auto flat = std::make_shared<const Volume>(Geometry{Shape::of({1, 8, 8})}, DType::uint8);
  const Plan passes = plan({{"arithmetic", {{"divide", flat}}}, {"select", {{"channels", "3,1"}}}},
                           100, Shape::of({8, 8, 8}, 5));
  Scheduler scheduler(passes, 1);
  std::vector<std::string> loads;
  for (Index channel = 0; channel < 2; ++channel) {
    for (const Action& action : scheduler.actions_for(graph->nodes(), {.first_channel = channel})) {
      if (action.kind == Action::Kind::fetch && !action.from_stage)
        loads.push_back(action.from == Graph::input ? std::to_string(action.part.channel) : "flat");
    }
  }
  EXPECT_THAT(loads, ElementsAre("3", "flat", "1"));
}

}  // namespace

}  // namespace voxmill::internal::testing
