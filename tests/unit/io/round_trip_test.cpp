// Seeded properties that every format we write has to have.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "io/calibration.hpp"
#include "unit/io/helpers.hpp"

namespace voxmill::internal::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

class EveryFormat : public FileTest, public ::testing::WithParamInterface<std::string> {
 public:
  Index between(Index low, Index high) {
    return low + static_cast<Index>(random() % static_cast<unsigned>(high - low + 1));
  }

  // Length 1 is as likely as anything else.
  Shape any_shape() {
    const auto side = [&](Index most) { return between(0, 3) == 0 ? 1 : between(1, most); };
    return {side(3), GetParam() == ".mrc" ? 1 : side(4), side(7), side(40), side(150)};
  }

  Region any_box(const Shape& shape) {
    Region box;
    for (const std::size_t axis : memory_order) {
      box.start[axis] = between(0, sides_of(shape)[axis] - 1);
      box.size[axis] = between(1, sides_of(shape)[axis] - box.start[axis]);
    }
    return box;
  }

  std::string name = "a" + GetParam();
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a failure has to be repeatable
  std::minstd_rand random{7};
};

INSTANTIATE_TEST_SUITE_P(, EveryFormat,
                         ::testing::Values(".tif", ".ome.tif", ".nii", ".nii.gz", ".nrrd", ".nhdr",
                                           ".mrc", ".mha", ".mhd", ".ome.zarr", ".h5", ".npy"));

TEST_P(EveryFormat, KeepsEveryValueOfEveryTypeOrRefusesTheType) {
  int kept = 0;
  for (const std::string& type : dtype_names()) {
    const Volume volume =
        random_volume({any_shape()}, parse_dtype(type).value_or(DType{}), random());
    SCOPED_TRACE(type + " " + to_string(volume.shape()));
    if (const std::string error = error_of([&] { write(name, volume); }); error != "no error") {
      EXPECT_THAT(error, HasSubstr("--dtype"));
      continue;
    }
    const Volume back = read(name);
    EXPECT_GE(size_of(back.dtype()), size_of(volume.dtype()));
    EXPECT_TRUE(back.dtype() == volume.dtype()
                    ? same_voxels(back, volume)
                    : same_voxels(back, converted(volume, back.dtype(), monitor)));
    ++kept;
  }
  EXPECT_GE(kept, 6);
}

TEST_P(EveryFormat, ReadsAnyBoxIntoAnyLayout) {
  for (int round = 0; round < 4; ++round) {
    const Volume volume = random_volume({any_shape()}, DType::int16, random());
    const auto reader = open_volume(write(name, volume), {}, monitor);
    for (int number = 0; number < 10; ++number) {
      const Region box = any_box(volume.shape());
      AxisOrder order = memory_order;
      if (number % 2 == 1) std::ranges::shuffle(order, random);
      Volume found({shape_of(box.size)}, DType::int16);
      Volume expected({shape_of(box.size)}, DType::int16);
      reader->read(Block::dense(found.bytes().data(), DType::int16, box, order));
      copy_overlap(block_of(volume),
                   Block::dense(expected.bytes().data(), DType::int16, box, order));
      EXPECT_TRUE(same_voxels(found, expected)) << round << " " << number;
    }
  }
}

TEST_P(EveryFormat, WritesBoxesInAnyOrder) {
  for (int round = 0; round < 4; ++round) {
    const Volume volume = random_volume({any_shape()}, DType::float32, random());
    const auto writer =
        create_volume(folder / name, volume.geometry(), volume.dtype(), {true}, monitor);
    const Region whole = Region::whole(volume.shape());
    const bool sequential = writer->traversal().sequential;
    const Grid boxes =
        sequential
            ? pieces_of(whole, writer->traversal(), between(50, 5000))
            : Grid(whole, {2, between(1, 3), between(2, 5), between(11, 30), between(40, 90)});
    std::vector<Region> order;
    order.reserve(boxes.count());
    for (Index number = 0; number < boxes.count(); ++number) order.push_back(boxes[number]);
    if (!sequential) std::ranges::shuffle(order, random);
    for (const Region& box : order) writer->write(block_of(volume).crop(box));
    writer->finish();
    EXPECT_TRUE(same_voxels(read(name), volume)) << to_string(volume.shape());
  }
}

TEST_P(EveryFormat, KeepsEachPartOfTheGeometryOrReportsItsLoss) {
  for (int round = 0; round < 8; ++round) {
    const auto real = [&](Index low, Index high) {
      return static_cast<double>(between(low, high)) / 1000;
    };
    Geometry geometry{{2, GetParam() == ".mrc" ? 1 : 2, 3, 4, 5},
                      {real(1, 5000), real(1, 900), real(1, 900)},
                      std::array{"nm", "um", "mm", "angstrom"}[round % 4],
                      {real(-9000, 9000), real(-9000, 9000), real(1, 9000)}};
    geometry.seconds_per_time_point = real(1, 9000);
    geometry.channel_names = {"\"a\" <&> \\ \u00B5\U0001F52C", "b\nsizes: 1"};
    geometry.channel_names.resize(geometry.shape.c);
    if (round >= 4) {
      const double turn = real(100, 3000);
      geometry.directions = {{0, 0, round % 2 == 0 ? 1.0 : -1.0},
                             {-std::sin(turn), std::cos(turn), 0},
                             {std::cos(turn), std::sin(turn), 0}};
    }
    monitor.warnings.clear();
    write(name, random_volume(geometry, DType::int16));
    const auto reported = [&](std::string_view part) {
      return std::ranges::any_of(monitor.warnings, [&](const std::string& text) {
        return text.find(part) != std::string::npos;
      });
    };
    const Geometry stored = read(name).geometry();
    const Geometry back = in_unit(stored, geometry.unit);
    EXPECT_EQ(back.shape, geometry.shape);
    EXPECT_EQ(stored.unit.empty(), reported("voxel size"));
    EXPECT_NE(back.channel_names == geometry.channel_names, reported("channel names"));
    EXPECT_NE(back.seconds_per_time_point == geometry.seconds_per_time_point,
              reported("time step"));
    bool spacing = true;
    bool origin = true;
    bool orientation = true;
    for (int axis = 0; axis < 3; ++axis) {
      spacing &= std::abs(back.voxel_size()[axis] / geometry.voxel_size()[axis] - 1) < 1e-6;
      origin &= std::abs(back.origin[axis] - geometry.origin[axis]) < 1e-5;
      orientation &= dot(back.direction(axis), geometry.direction(axis)) > 1 - 1e-10;
    }
    EXPECT_NE(spacing, reported("voxel size")) << round;
    EXPECT_NE(origin, reported("origin")) << round;
    EXPECT_NE(orientation, reported("orientation")) << round;
  }
}

using RoundTrip = FileTest;

TEST_F(RoundTrip, AFileCutOffAnywhereIsRefusedByName) {
  for (const std::string name :
       {"a.tif", "a.ome.tif", "a.npy", "a.nii", "a.nii.gz", "a.nrrd", "a.mrc", "a.mha"}) {
    const auto path = write(name, random_volume({{2, 1, 3, 4, 5}}, DType::int16));
    for (auto size = std::filesystem::file_size(path); size-- > 0;) {
      std::filesystem::resize_file(path, size);
      ASSERT_THAT(read_error(name), HasSubstr(name)) << size;
    }
  }
}

// Planes this wide do not fit a piece at the depth of a Zarr chunk.
TEST_F(RoundTrip, ConvertsBetweenAStreamAndChunks) {
  Volume volume({{1, 1, 66, 730, 740}}, DType::uint8);
  std::byte* voxels = volume.bytes().data();
  for (Index row = 0; row < volume.extent().rows(); ++row) {
    std::memset(voxels + row * 740, static_cast<int>(row % 251), 700);
    std::memset(voxels + row * 740 + 700, static_cast<int>(row % 13), 40);
  }
  convert_volume(*open_volume(write("a.nii.gz", volume), {}, monitor), folder / "b.zarr", {}, {},
                 monitor);
  convert_volume(*open_volume(folder / "b.zarr", {}, monitor), folder / "c.nii.gz", {}, {},
                 monitor);
  const Volume back = read("c.nii.gz");
  ASSERT_EQ(back.shape(), volume.shape());
  EXPECT_EQ(std::memcmp(back.bytes().data(), voxels, volume.bytes().size()), 0);
  EXPECT_THAT(monitor.warnings, IsEmpty());
}

}  // namespace
}  // namespace voxmill::internal::testing
