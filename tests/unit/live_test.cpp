#include <algorithm>
#include <numbers>
#include <numeric>

#include "io/io.hpp"
#include "live/worker.hpp"
#include "support/files.hpp"
#include "support/on_device.hpp"

namespace voxmill::internal::testing {
namespace {

using State = StepStatus::State;

Volume ramp(Geometry geometry) {
  Volume volume(std::move(geometry), DType::float32);
  int i = 0;
  for (float& voxel : volume.floats()) voxel = static_cast<float>(i++ * 37 % 101);
  return volume;
}

Step step(int id, std::string operation, Arguments arguments) {
  return {{std::move(operation), std::move(arguments)}, id};
}

class Live : public OnEveryDevice {
 protected:
  static int finish(Stack& stack) {
    int turns = 0;
    for (; !stack.idle(); ++turns) stack.advance();
    return turns;
  }

  // What the stack shows equals a batch run of its recipe.
  void expect_as_batch(const Stack& stack, const Volume& input, std::size_t time_point = 0) {
    const auto wanted =
        std::get<VolumeArgument>(evaluate(device(), checked_program(stack.recipe(), files, monitor),
                                          files, {VolumeArgument(), &input}, {}, monitor));
    const Stack::Output shown = stack.latest().value_or(stack.input());
    Volume got({Shape::of(shown.geometry.shape.extent(), shown.geometry.shape.c)}, DType::float32);
    for (Index c = 0; c < got.shape().c; ++c)
      device().download(shown.channels.at(c), got.view(0, c));
    EXPECT_TRUE(std::ranges::equal(
        got.floats(),
        wanted->floats().subspan(time_point * got.floats().size(), got.floats().size())));
  }

  std::vector<Rgba> picture_of(const Volume& volume, const View& view, const Looks& looks) {
    const Uploaded input = upload_box(device(), volume, 0, {{}, volume.extent()});
    const auto layer = LayerMaker(device()).make(input.geometry, input.channels());
    const Canvas canvas(device(), view);
    const Contents contents{
        volume.geometry(),
        {{layer, resolved(looks, histograms_of(device(), *layer), layer->geometry)}}};
    Renderer renderer(device());
    renderer.paint(contents, view, canvas, 0, 3);
    renderer.paint(contents, view, canvas, 3, view.height - 3);
    return download_colours(device(), canvas);
  }

  Files files;
};

TEST_P(Live, AChangeRecomputesFromItsStepOn) {
  const Volume input = ramp({Shape::of({5, 9, 11}, 2)});
  Stack stack(device(), files, monitor);
  stack.set_input(upload_box(device(), input, 0, {{}, input.extent()}), 0);
  Steps steps{step(1, "diffuse", {{"model", "heat"}, {"iterations", "6"}}),
              step(2, "gaussian", {{"sigma", "1"}})};
  stack.set_steps(steps);
  EXPECT_EQ(finish(stack), 1 + 6 + 1 + 1);
  steps[1].arguments["sigma"] = "2";
  stack.set_steps(steps);
  EXPECT_EQ(finish(stack), 1 + 1);
  expect_as_batch(stack, input);

  stack.control(1, Control::reset);
  stack.control(1, Control::single_step);
  finish(stack);
  EXPECT_EQ(stack.statuses()[0].state, State::paused);
  EXPECT_EQ(stack.recipe()[0].arguments.at("iterations").text, "1");
  expect_as_batch(stack, input);
  stack.control(1, Control::run);
  EXPECT_EQ(finish(stack), 5 + 1 + 1);
  expect_as_batch(stack, input);

  std::swap(steps[0], steps[1]);
  stack.set_steps(steps);
  finish(stack);
  expect_as_batch(stack, input);

  steps[0].arguments["sigma"] = "-1";
  stack.set_steps(steps);
  finish(stack);
  EXPECT_EQ(stack.statuses()[0].state, State::failed);
  EXPECT_EQ(stack.statuses()[1].state, State::waiting);
  EXPECT_FALSE(stack.latest());
}

TEST_P(Live, AChangeLeavesOtherBranchesAlone) {
  const Volume input = ramp({Shape::of({5, 9, 11}, 2)});
  Stack stack(device(), files, monitor);
  stack.set_input(upload_box(device(), input, 0, {{}, input.extent()}), 0);
  Steps steps{{{"gaussian", {}, "smooth"}, 1},
              {{"diffuse", {{"iterations", "6"}, {"only-channels", "1"}}, "", "@input"}, 2},
              step(3, "arithmetic", {{"subtract", "@smooth"}}),
              step(4, "compare", {{"reference", "@input"}})};
  stack.set_steps(steps);
  finish(stack);
  steps[0].arguments["sigma"] = "2";
  stack.set_steps(steps);
  EXPECT_EQ(finish(stack), 3 * 2);
  const auto table = std::get<Table>(stack.statuses().at(3).results->values.at(0));
  const Value wanted = evaluate(device(), checked_program(stack.recipe(), files, monitor), files,
                                {VolumeArgument(), &input}, {}, monitor);
  EXPECT_EQ(table, std::get<Table>(wanted));

  steps[0].input = "@later";
  steps[2].label = "later";
  stack.set_steps(steps);
  finish(stack);
  EXPECT_NE(stack.statuses()[0].error.find("cycle"), std::string::npos);
}

TEST_P(Live, AStepCanReadAnotherTimePoint) {
  const Volume input = ramp({Shape::of({5, 9, 11}, 2, 3)});
  const auto bring = [&](Index t) { return upload_box(device(), input, t, {{}, input.extent()}); };
  Stack stack(device(), files, monitor);
  stack.set_input(bring(2), 2, bring);
  stack.set_steps({{{"gaussian", {}, "smooth"}, 1},
                   {{"select", {{"times", "1"}}, "baseline"}, 2},
                   {{"arithmetic", {{"subtract", "@baseline"}}, "", "@smooth"}, 3}});
  finish(stack);
  expect_as_batch(stack, input, 2);
}

TEST_P(Live, AnObliqueSliceOfARampIsARamp) {
  Volume volume({.shape = Shape::of({16, 16, 16}), .spacing = {2, 1, 1}}, DType::float32);
  for (int i = 0; i < 16 * 16 * 16; ++i) volume.floats()[i] = static_cast<float>(2 * (i >> 8));
  const View view{.width = 9,
                  .height = 5,
                  .centre = {15, 8, 8},
                  .basis = tilted(slice_basis(volume.geometry(), 0, false), {0, 30, 0}),
                  .linear = true};
  const auto pixels = picture_of(volume, view, {{.limits = Limits{0, 25.5}}});
  for (int i = 0; i < 45; ++i) EXPECT_NEAR(pixels[i].r, 150 - 5 * (i % 9 - 4), 1) << i;
}

TEST_P(Live, ArrowsPointAlongTheField) {
  Volume field({.shape = Shape::of({1, 4, 4}, 3), .vector_field = true}, DType::float32);
  std::ranges::fill(field.floats(), 0.0F);
  std::ranges::fill(field.floats().subspan(16, 16), 2.0F);
  Looks looks = default_looks(field.geometry());
  looks[3] = {.map = ColourMap::blue, .limits = Limits{0, 4}};
  const View view{.width = 41,
                  .height = 41,
                  .pixel = 0.05,
                  .centre = middle_of(field.geometry()),
                  .basis = slice_basis(field.geometry(), 0, false),
                  .glyphs = Glyphs::arrows,
                  .glyph_spacing = 41};
  const auto pixels = picture_of(field, view, looks);
  const auto ink = [&](int row, int column) { return pixels[41 * row + column].r > 128; };
  EXPECT_EQ(pixels[0].b, 128);
  EXPECT_TRUE(ink(12, 20) && ink(28, 20) && ink(25, 23));
  EXPECT_FALSE(ink(5, 20) || ink(20, 28) || ink(15, 23));
}

TEST_P(Live, AVolumeTooLargeIsShownReducedAndSavedWhole) {
  const ScratchFolder folder;
  const Volume input = ramp({Shape::of({16, 32, 32})});
  write_volume(folder / "in.npy", input, {}, monitor);
  Painter painter(device(), [] {});
  Worker worker(open_device(DeviceChoice::parse(device().info().id()), monitor), painter, 1,
                {.memory = Bytes(96 << 10)}, [] {});
  const auto settle = [&] {
    while (!worker.settled(*worker.snapshot()) ||
           painter.gallery()->scene_of(1) != worker.snapshot()->scene) {
      for (const News& news : worker.take_news())
        EXPECT_FALSE(news.message && news.message->level == Message::Level::error);
      std::this_thread::yield();
    }
  };
  worker.open(folder / "in.npy", {});
  // Of these, only the last needs to be computed.
  for (int size = 9; size >= 3; --size) {
    worker.request({.steps = {step(1, "median", {{"size", std::to_string(size)}})},
                    .preview = Box{{2, 3, 4}, {5, 6, 7}}});
  }
  settle();
  EXPECT_TRUE(worker.snapshot()->is_in_bricks);
  const auto readings = painter.gallery()->readings;
  const Readings& reduced = readings.at({1, Shown::input});
  EXPECT_TRUE(reduced.summaries.is_coarse);
  EXPECT_EQ(size_of_frame(reduced.geometry), Vec3(input.extent()));
  EXPECT_EQ(readings.at({1, Shown::result}).geometry.origin, (WorldVector{4, 3, 2}));

  worker.save({folder / "out.npy", DType::float32, {}});
  settle();
  const Volume saved = read_volume(folder / "out.npy", {}, monitor);
  const Volume wanted = run("median", input, {{"size", "3"}});
  EXPECT_TRUE(std::ranges::equal(saved.floats(), wanted.floats()));
}

TEST_P(Live, ACancelledSaveLeavesNoFile) {
  const ScratchFolder folder;
  write_volume(folder / "in.npy", ramp({Shape::of({4, 8, 8})}), {}, monitor);
  Painter painter(device(), [] {});
  Worker worker(open_device(DeviceChoice::parse(device().info().id()), monitor), painter, 1, {},
                [] {});
  worker.open(folder / "in.npy", {});
  worker.request(
      {.steps = {step(1, "diffuse", {{"model", "heat"}, {"iterations", "1000000000"}})}});
  worker.save({folder / "out.npy", DType::float32, {}});
  while (!worker.snapshot()->task.starts_with("Saving")) std::this_thread::yield();
  worker.cancel_task();
  while (!worker.snapshot()->task.empty()) std::this_thread::yield();
  EXPECT_EQ(worker.take_news().at(0).message.value_or(Message{}).text,
            "Saving out.npy was cancelled");
  EXPECT_FALSE(std::filesystem::exists(folder / "out.npy"));
}

TEST_P(Live, PacedIterationsEachMakeAScene) {
  const ScratchFolder folder;
  write_volume(folder / "in.npy", ramp({Shape::of({4, 8, 8})}), {}, monitor);
  Painter painter(device(), [] {});
  Worker worker(open_device(DeviceChoice::parse(device().info().id()), monitor), painter, 1, {},
                [] {});
  const auto last_scene = [&] {
    while (!worker.settled(*worker.snapshot())) std::this_thread::yield();
    return worker.snapshot()->scene;
  };
  worker.open(folder / "in.npy", {});
  worker.request({});
  const Index before = last_scene();
  worker.request(
      {.steps = {step(1, "diffuse", {{"model", "heat"}, {"iterations", "5"}})}, .paced = true});
  EXPECT_EQ(last_scene() - before, 5);
}

VOXMILL_ON_EVERY_DEVICE(Live);

TEST(KernelReport, GivesTheGainOfEachAxis) {
  const std::vector<float> taps{0.25F, 0.5F, 0.25F};
  const KernelReport report = report_on_kernel(Volume({Shape::of({1, 3, 1})}, taps));
  const auto last = static_cast<double>(report.gains.y.size() - 1);
  for (std::size_t k = 0; k < report.gains.y.size(); ++k) {
    EXPECT_NEAR(report.gains.y[k],
                0.5 + 0.5 * std::cos(std::numbers::pi * static_cast<double>(k) / last), 1e-6);
    EXPECT_NEAR(report.gains.x[k], 1, 1e-6);
    EXPECT_NEAR(report.gains.z[k], 1, 1e-6);
  }
}

}  // namespace
}  // namespace voxmill::internal::testing
