#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "support/files.hpp"
#include "voxmill/voxmill.hpp"

// The public C++ interface, through the shared library, on whichever device `auto` finds.

namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;
using ::testing::ThrowsMessage;

constexpr voxmill::Shape shape{3, 4, 5};

std::vector<float> counting(std::size_t count) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), 1.0F);
  return values;
}

// Moves every voxel one step up each axis, and the last round to the front.
voxmill::Operation roll() {
  std::array<int, 27> kernel{};
  kernel.back() = 1;
  return voxmill::Operation(
      "convolve", {{"kernel", voxmill::ConstView(kernel.data(), {3, 3, 3})}, {"boundary", "wrap"}});
}

float rolled(int z, int y, int x) {
  return static_cast<float>(1 + (z + 2) % 3 * 20 + (y + 3) % 4 * 5 + (x + 4) % 5);
}

template <class Body>
void for_each_voxel(const Body& body) {
  for (int i = 0; i < 60; ++i) body(i / 20, i / 5 % 4, i % 5, i);
}

TEST(Library, GeneratesAndEvolvesInPlace) {
  std::vector<float> values(60, NAN);
  const voxmill::View volume(values.data(), shape);
  voxmill::apply("generate", volume, {{"formula", "1 + (x > 9)"}, {"size", {3, 4, 5}}});
  voxmill::Operation grow("evolve",
                          {{"rule", "parameter k = 1; field u; u = k * u; plot all = sum(u)"},
                           {"set", "k=2"},
                           {"iterations", 3}});
  std::vector<double> sums;
  grow.on_iteration(
      [&](const voxmill::Iteration& step) { sums.push_back(step.plots().at("all")); });
  grow(volume);
  EXPECT_THAT(values, Each(8));
  EXPECT_THAT(sums, ElementsAre(120, 240, 480));
}

TEST(Library, WritesBackIntoRowsThatLieAnywhere) {
  std::vector<std::vector<float>> rows(12, std::vector<float>(6, -1));
  std::array<std::array<float*, 4>, 3> table{};
  std::array<float**, 3> planes{table[0].data(), table[1].data(), table[2].data()};
  for_each_voxel([&](int z, int y, int x, int i) {
    table.at(z).at(y) = rows[y * 3 + z].data();
    planes.at(z)[y][x] = static_cast<float>(1 + i);
  });
  roll()({planes.data(), shape});
  for_each_voxel([&](int z, int y, int x, int) { EXPECT_EQ(planes.at(z)[y][x], rolled(z, y, x)); });
  for (const auto& row : rows) EXPECT_EQ(row.back(), -1);

  table[2][1] = nullptr;
  EXPECT_THAT([&] { roll()({planes.data(), shape}); },
              ThrowsMessage<voxmill::UsageError>(HasSubstr("row [2][1]")));
}

TEST(Library, FillsAnyStridesAndType) {
  const std::vector<float> input = counting(60);
  std::vector<std::int16_t> output(120, -1);
  // Fortran order, backwards along z, in every other element.
  roll()({input.data(), shape}, {&output[4], shape, {-2, 6, 24}});
  for_each_voxel([&](int z, int y, int x, int i) {
    EXPECT_EQ(output[4 - 2 * z + 6 * y + 24 * x], rolled(z, y, x));
    EXPECT_EQ(output[2 * i + 1], -1);
  });
}

TEST(Library, SaysWhatShapeTheResultHas) {
  voxmill::Operation gradient("gradient", {{"spacing", {2, 1, 0.5}}, {"boundary", "nearest"}});
  const voxmill::Shape wanted = gradient.output_shape(shape);
  ASSERT_EQ(wanted, (voxmill::Shape{3, 4, 5, 3}));
  std::vector<float> input = counting(60);
  std::vector<float> output(180);
  gradient({input.data(), shape}, {output.data(), wanted});
  EXPECT_THAT((std::array{output[27], output[87], output[147]}),
              Pointwise(FloatNear(1e-5F), {2.0F, 5.0F, 10.0F}));
  EXPECT_THAT([&] { gradient({input.data(), shape}); },
              ThrowsMessage<voxmill::UsageError>(HasSubstr("3 channels")));
}

TEST(Library, ACallbackStopsTheIterations) {
  std::vector<float> stopped = counting(60);
  std::vector<float> wanted = stopped;
  voxmill::Operation diffuse("diffuse", {{"iterations", 1000000}});
  diffuse.on_iteration([](voxmill::Iteration& step) {
    if (step.number() == 2) step.stop();
  });
  diffuse({stopped.data(), shape});
  voxmill::apply("diffuse", {wanted.data(), shape}, {{"iterations", 2}});
  EXPECT_EQ(stopped, wanted);

  diffuse.on_iteration([](voxmill::Iteration&) { throw std::out_of_range("mine"); });
  EXPECT_THROW(diffuse({stopped.data(), shape}), std::out_of_range);
  EXPECT_EQ(stopped, wanted);
}

TEST(Library, GivesTables) {
  std::vector<std::uint8_t> labels(60);
  labels[0] = labels[1] = 1;
  labels[59] = 4;
  const voxmill::Table table = voxmill::Operation("measure").table({labels.data(), shape});
  EXPECT_THAT(table.at("label"), ElementsAre(1, 4));
  EXPECT_THAT(table.at("voxels"), ElementsAre(2, 1));
  EXPECT_THAT(table.at("x"), ElementsAre(0.5, 4));
}

TEST(Library, SavesATransformThatResampleTakes) {
  constexpr voxmill::Shape cube{24, 24, 24};
  const auto blob = [](float at_x) {
    std::vector<float> voxels;
    for (int z = 0; z < 24; ++z) {
      for (int y = 0; y < 24; ++y) {
        for (int x = 0; x < 24; ++x) {
          const float away = std::hypot(static_cast<float>(z - 12), static_cast<float>(y - 11),
                                        static_cast<float>(x) - at_x);
          voxels.push_back(std::exp(-away * away / 12));
        }
      }
    }
    return voxels;
  };
  std::vector<float> fixed = blob(10);
  std::vector<float> moved = blob(12);
  voxmill::Operation align(
      "register", {{"fixed", voxmill::ConstView(fixed.data(), cube)}, {"model", "translation"}});
  align({moved.data(), cube});
  EXPECT_THAT(moved, Pointwise(FloatNear(0.02F), fixed));

  const voxmill::internal::testing::ScratchFolder folder;
  const std::string path = folder / "shift.tfm";
  align.save_transform(path);
  std::vector<float> again = blob(12);
  voxmill::apply("resample", {again.data(), cube}, {{"transform", path}});
  EXPECT_THAT(again, Pointwise(FloatNear(1e-4F), moved));
  EXPECT_THROW(align.save_transform(path), voxmill::Error);
  EXPECT_THROW(align.further_table("drift"), voxmill::UsageError);
}

TEST(Library, WarnsOfClipping) {
  std::vector<std::uint8_t> voxels(60, 200);
  std::vector<std::string> warnings;
  voxmill::Operation twice("arithmetic", {{"multiply", 2}});
  twice.on_warning([&](const std::string& text) { warnings.push_back(text); });
  twice({voxels.data(), shape});
  EXPECT_THAT(voxels, Each(255));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("60 voxels")));
}

TEST(Library, ErrorsHaveTheirTypesAndLeaveTheVoxels) {
  using voxmill::Operation;
  EXPECT_THAT([] { Operation("gaussian", {{"sigm", 1}}); },
              ThrowsMessage<voxmill::UsageError>(HasSubstr("Did you mean 'sigma'")));
  std::vector<float> voxels(60, 3);
  const voxmill::View view(voxels.data(), shape);
  EXPECT_THROW(roll()({voxels.data(), {3, 0, 5}}), voxmill::UsageError);
  EXPECT_THROW(voxmill::apply("power-spectrum", view, {{"memory", "1KiB"}}), voxmill::OutOfMemory);
  voxels.back() = NAN;
  EXPECT_THAT([&] { roll()(view); }, ThrowsMessage<voxmill::Error>(HasSubstr("NaN")));
  voxels.back() = 3;
  EXPECT_THAT(voxels, Each(3));
}

}  // namespace
