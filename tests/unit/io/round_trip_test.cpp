#include "unit/io/helpers.hpp"

namespace voxmill::internal::testing {
namespace {

using RoundTrip = FileTest;

TEST_F(RoundTrip, TiffKeepsItsGeometry) {
  Geometry geometry{{2, 3, 4, 5, 7}, {0.3, 0.1, 0.0219647}, "um", {1.5, -2, 3}};
  geometry.channel_names = {"a", "\u00B5\n", "c"};
  const Volume volume = random_volume(geometry, DType::int16);
  write("a.tif", volume);
  EXPECT_TRUE(same_voxels(read("a.tif"), volume));
  EXPECT_EQ(read("a.tif").geometry(), geometry);
}

TEST_F(RoundTrip, CutOffFilesAreRefused) {
  for (const std::string name : {"a.tif", "a.npy"}) {
    const std::string whole =
        contents_of(write(name, random_volume({{1, 2, 3, 4, 5}}, DType::uint8)));
    for (std::size_t size = 0; size < whole.size(); ++size) {
      save(name, whole.substr(0, size));
      EXPECT_THAT(read_error(name), ::testing::HasSubstr(name)) << size;
    }
  }
}

}  // namespace
}  // namespace voxmill::internal::testing
