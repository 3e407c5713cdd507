#include "data/volume.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "base/text.hpp"
#include "data/statistics.hpp"
#include "support/recording_monitor.hpp"

namespace voxmill::internal::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

template <class A, class B>
concept Addable = requires(A a, B b) { a + b; };

static_assert(!std::is_convertible_v<Bytes, Index> && !std::is_convertible_v<Index, Bytes>);
static_assert(!Addable<Bytes, Index> && Addable<Bytes, Bytes>);
static_assert(!std::is_constructible_v<Extent, Bytes, Bytes, Bytes>);
static_assert(sizeof(Index) == 8);

template <class To, class From>
std::pair<std::vector<To>, Index> convert(const std::vector<From>& values, DType from, DType to) {
  std::vector<To> result(values.size());
  const Extent extent(1, 1, std::ssize(values));
  const Index clipped = copy_converting(
      ConstStridedView::dense(reinterpret_cast<const std::byte*>(values.data()), from, extent),
      StridedView::dense(reinterpret_cast<std::byte*>(result.data()), to, extent));
  return {result, clipped};
}

TEST(Conversion, SavingRoundsAndSaturatesWithAWarning) {
  const Volume volume({Shape::of({1, 1, 4})}, std::vector{-0.6F, 0.4F, 65535.4F, 70000.0F});
  RecordingMonitor monitor;
  const Volume saved = converted(volume, DType::uint16, monitor);
  const auto* values = reinterpret_cast<const std::uint16_t*>(saved.bytes().data());
  EXPECT_THAT(std::vector(values, values + 4), ElementsAre(0, 0, 65535, 65535));
  EXPECT_THAT(monitor.warnings, ElementsAre(HasSubstr("2 voxels")));
}

TEST(Conversion, TiesGoToEvenAndNanIsRefused) {
  const auto [values, clipped] = convert<std::int8_t>(
      std::vector{0.5F, 1.5F, -2.5F, INFINITY, -128.5F}, DType::float32, DType::int8);
  EXPECT_THAT(values, ElementsAre(0, 2, -2, 127, -128));
  EXPECT_EQ(clipped, 1);
  EXPECT_THROW(convert<std::int8_t>(std::vector{1.0F, NAN}, DType::float32, DType::int8), Error);
}

TEST(Conversion, WideIntegersStayExact) {
  constexpr auto highest = std::numeric_limits<std::int64_t>::max();
  const auto [values, clipped] = convert<std::int64_t>(
      std::vector<std::uint64_t>{highest - 1, ~0ULL}, DType::uint64, DType::int64);
  EXPECT_THAT(values, ElementsAre(highest - 1, highest));
  EXPECT_EQ(clipped, 1);
}

TEST(Conversion, TheTopOfInt32DoesNotWrap) {
  const auto [values, clipped] =
      convert<std::int32_t>(std::vector{2147483648.0F}, DType::float32, DType::int32);
  EXPECT_THAT(values, ElementsAre(2147483647));
  EXPECT_EQ(clipped, 1);
}

TEST(Conversion, NarrowerFloatsSaturateButKeepInfinity) {
  const auto [values, clipped] =
      convert<float>(std::vector<double>{-1e300, INFINITY}, DType::float64, DType::float32);
  EXPECT_THAT(values, ElementsAre(std::numeric_limits<float>::lowest(), INFINITY));
  EXPECT_EQ(clipped, 1);
}

TEST(Statistics, LeaveOutWhatIsNotFinite) {
  const Statistics statistics =
      statistics_of(Volume({Shape::of({1, 1, 2}, 2)}, std::vector{-1.0F, NAN, 4.0F, INFINITY}));
  EXPECT_EQ(statistics.min, -1);
  EXPECT_EQ(statistics.max, 4);
  EXPECT_EQ(statistics.mean(), 1.5);
  EXPECT_EQ(statistics.not_finite, 2);
}

TEST(Volume, RefusesWhatCannotFit) {
  EXPECT_THROW(Volume({Shape::of({100000, 100000, 100000})}, DType::uint8), OutOfMemory);
  EXPECT_THROW(Volume({Shape::of({1LL << 30, 1LL << 30, 1LL << 30})}, DType::uint8), Error);
}

TEST(Geometry, RelativeSpacingIgnoresFlatAxes) {
  const Geometry slice{.shape = Shape::of({1, 4, 4}), .spacing = {0.01, 0.5, 0.25}};
  EXPECT_EQ(slice.relative_spacing().y, 2);
  EXPECT_EQ(slice.relative_spacing().x, 1);
}

TEST(Geometry, UnitsHaveOneSpelling) {
  EXPECT_EQ(canonical_unit("\u00B5m"), "um");
  EXPECT_EQ(canonical_unit(" Microns "), "um");
  EXPECT_EQ(canonical_unit("pixel"), "");
  EXPECT_EQ(canonical_unit("furlong"), "furlong");
}

TEST(Text, NumbersAreReadWhole) {
  EXPECT_EQ(parse_real(" +1.5e2 "), 150);
  EXPECT_EQ(parse_real("1,5"), std::nullopt);
  EXPECT_EQ(parse_integer("3.0"), std::nullopt);
  EXPECT_EQ(parse_integer("99999999999999999999"), std::nullopt);
}

TEST(Text, OnlyNearMissesAreSuggested) {
  EXPECT_THAT(suggestion("reflct", {"zero", "reflect"}), HasSubstr("'reflect'"));
  EXPECT_EQ(suggestion("periodic", {"zero", "reflect"}), "");
}

}  // namespace
}  // namespace voxmill::internal::testing
