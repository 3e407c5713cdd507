#include <gmock/gmock.h>

#include <cstring>

#include "conformance/table.hpp"

// The operations that choose and join channels, and labels on their way through them.

namespace voxmill::internal::testing {
namespace {

using reference::Int3;
using reference::random_grid;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

Grids random_grids(Int3 size, unsigned count, unsigned seed = 1) {
  Grids grids;
  while (grids.size() < count) grids.push_back(random_grid(size, seed + grids.size()));
  return grids;
}

const bool channels_added = add_cases([] {
  std::vector<Case> cases;
  for (const Int3 size : awkward_sizes()) {
    cases.push_back({label(size),
                     "select",
                     {{"channels", "2,0"}, {"times", "1:"}},
                     random_grids(size, 9),
                     [](const Grids& in) { return Grids{in[5], in[3], in[8], in[6]}; },
                     {{.t = 3}},
                     0});
    const Grids other = random_grids(size, 2, 7);
    cases.push_back(
        {label(size) + "_c",
         "merge",
         {{"others", volume_of(other, {{.t = 2}})}},
         random_grids(size, 4),
         [=](const Grids& in) { return Grids{in[0], in[1], other[0], in[2], in[3], other[1]}; },
         {{.t = 2}},
         0});
    cases.push_back({label(size) + "_t",
                     "merge",
                     {{"others", volume_of(other)}, {"along", "t"}},
                     random_grids(size, 2),
                     [=](const Grids& in) { return Grids{in[0], in[1], other[0], other[1]}; },
                     {},
                     0});
    const Grid below = random_grid({4, size[1], size[2]}, 5);
    cases.push_back({label(size) + "_z",
                     "merge",
                     {{"others", volume_of({below})}, {"along", "z"}},
                     random_grids(size, 1),
                     per_channel([=](Grid in) {
                       in.size[0] += below.size[0];
                       in.values.insert(in.values.end(), below.values.begin(), below.values.end());
                       return in;
                     }),
                     {},
                     0});
    cases.push_back({label(size) + "_only_channels",
                     "arithmetic",
                     {{"multiply", "0"}, {"only-channels", "1"}},
                     random_grids(size, 3),
                     [=](const Grids& in) { return Grids{in[0], Grid(size), in[2]}; },
                     {},
                     0});
  }
  return cases;
});

std::vector<Index> picked(const std::string& text) {
  return Picks{"channels", text}.channels_of(
      {.shape = {.c = 5}, .channel_names = {"DAPI", "488", "a,b", "x:y", "dapi"}});
}

TEST(Picks, AreIndicesNamesAndPythonRanges) {
  EXPECT_THAT(picked("2,0,2"), ElementsAre(2, 0, 2));
  EXPECT_THAT(picked("-1, 1:3"), ElementsAre(4, 1, 2));
  EXPECT_THAT(picked("::-2"), ElementsAre(4, 2, 0));
  EXPECT_THAT(picked("-2:99"), ElementsAre(3, 4));
  EXPECT_THAT(picked("3:0:-1"), ElementsAre(3, 2, 1));
  EXPECT_THAT(picked("dapi,DAPI,488,X:Y"), ElementsAre(4, 0, 1, 3));
  EXPECT_THAT(picked("a,b"), ElementsAre(2));
  for (const char* wrong : {"5", "-6", "2:2", "::0", "Dapi", "GFP", "1,,2", "1.5"})
    EXPECT_THROW(picked(wrong), UsageError) << wrong;
}

class Labels : public OnEveryDevice {
 protected:
  // Each voxel has other bits in every word.
  static VolumeArgument labels(DType dtype, Shape shape) {
    const auto volume = std::make_shared<Volume>(Geometry{shape}, dtype);
    unsigned state = 1;
    for (std::byte& byte : volume->bytes())
      byte = static_cast<std::byte>((state = state * 1103515245 + 12345) >> 16);
    return volume;
  }

  static bool same_bits(ConstStridedView a, Point at_a, ConstStridedView b, Point at_b) {
    return a.dtype == b.dtype &&
           std::memcmp(a.at(at_a), b.at(at_b), size_of(a.dtype).as_size_t()) == 0;
  }
};

TEST_P(Labels, SurviveWhatOnlyMovesThem) {
  for (const DType dtype : {DType::uint32, DType::int32, DType::uint64, DType::int64}) {
    for (const auto limit :
         {std::optional<Bytes>(), std::optional(Bytes(GetParam() == "cpu" ? 40'000 : 200'000))}) {
      device().ledger().limit = limit;
      const VolumeArgument input = labels(dtype, Shape::of({12, 30, 40}, 2));
      const Volume cropped = run("crop", *input, {{"start", "1,2,3"}});
      const Volume chosen = run("select", *input, {{"channels", "1"}});
      const Volume merged = run("merge", *input, {{"others", input}, {"along", "z"}});
      const Volume doubled =
          run("resample", *input, {{"voxel-size", "1,1,0.5"}, {"interpolation", "nearest"}});
      Index wrong = 0;
      for (Index i = 0; i < cropped.extent().count(); ++i) {
        const Point p{i / 37 / 28, i / 37 % 28, i % 37};
        const ConstStridedView source = input->view(0, 1);
        const bool exact = same_bits(cropped.view(0, 1), p, source, p + Point{1, 2, 3}) &&
                           same_bits(chosen.view(), p, source, p) &&
                           same_bits(merged.view(0, 1), p + Point{12, 0, 0}, source, p) &&
                           same_bits(doubled.view(0, 1), {p.z, p.y, 2 * p.x + 1}, source, p);
        wrong += exact ? 0 : 1;
      }
      EXPECT_EQ(wrong, 0) << name_of(dtype) << (limit ? " in tiles" : "");
    }
  }
}

TEST_P(Labels, TakeATypeThatHoldsEveryInputAndTheFill) {
  const VolumeArgument wide = labels(DType::uint32, Shape::of({1, 1, 4}));
  const VolumeArgument narrow = labels(DType::int8, wide->shape());
  const Volume merged = run("merge", *narrow, {{"others", wide}});
  const Volume shifted =
      run("resample", *wide,
          {{"affine", "1 0 0 0; 0 1 0 0; 0 0 1 1"}, {"interpolation", "nearest"}, {"fill", "-1"}});
  EXPECT_EQ(merged.dtype(), DType::int64);
  for (Index x = 0; x < 4; ++x) {
    EXPECT_EQ(value_at(merged.view(0, 0), {0, 0, x}), value_at(narrow->view(), {0, 0, x}));
    EXPECT_EQ(value_at(merged.view(0, 1), {0, 0, x}), value_at(wide->view(), {0, 0, x}));
    EXPECT_EQ(value_at(shifted.view(), {0, 0, x}),
              x < 3 ? value_at(wide->view(), {0, 0, x + 1}) : -1);
  }
  EXPECT_EQ(run("select", *narrow, {}).dtype(), DType::int8);
  EXPECT_EQ(run("crop", *narrow, {}).dtype(), DType::float32);
  EXPECT_THAT(error_of("merge", *wide, {{"others", labels(DType::uint8, Shape::of({1, 2, 4}))}}),
              HasSubstr("must agree on every other axis"));
}

VOXMILL_ON_EVERY_DEVICE(Labels);

}  // namespace

}  // namespace voxmill::internal::testing
