#include <sys/resource.h>

#include <csignal>

#include "io/output_file.hpp"
#include "io/png.hpp"
#include "unit/io/helpers.hpp"

namespace voxmill::internal::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Output : public FileTest {
 public:
  Volume volume = random_volume({{.z = 5, .y = 60, .x = 70}}, DType::uint16);
};

class EveryOutput : public Output, public ::testing::WithParamInterface<std::string> {
 public:
  std::string name = "a" + GetParam();
};

INSTANTIATE_TEST_SUITE_P(, EveryOutput, ::testing::Values(".tif", ".nii.gz", ".mhd", ".ome.zarr"));

TEST_P(EveryOutput, IsNotReplacedWithoutOverwrite) {
  const auto path = write(name, volume);
  EXPECT_THAT(error_of([&] { check_output(path, {}); }), HasSubstr("--overwrite"));
  const Volume other = random_volume(volume.geometry(), DType::uint16, 2);
  EXPECT_THAT(error_of([&] { write_volume(path, other, {}, monitor); }), HasSubstr("--overwrite"));
  EXPECT_TRUE(same_voxels(read(name), volume));
  write(name, other);
  EXPECT_TRUE(same_voxels(read(name), other));
}

TEST_P(EveryOutput, HasOneWriterAtATime) {
  auto writer = create_volume(folder / name, volume.geometry(), volume.dtype(), {}, monitor);
  writer->write(block_of(volume));
  EXPECT_FALSE(std::filesystem::exists(folder / name));
  EXPECT_THAT(error_of([&] { write(name, volume); }), HasSubstr("another run is writing"));
  writer->finish();
  EXPECT_TRUE(same_voxels(read(name), volume));
}

TEST_P(EveryOutput, LosesARaceWithAnotherProgram) {
  auto writer = create_volume(folder / name, volume.geometry(), volume.dtype(), {}, monitor);
  writer->write(block_of(volume));
  save(name, "theirs");
  EXPECT_THAT(error_of([&] { writer->finish(); }), HasSubstr("--overwrite"));
  writer.reset();
  EXPECT_EQ(contents_of(folder / name), "theirs");
  EXPECT_THAT(names_in_folder(), ElementsAre(name));
}

TEST_P(EveryOutput, LeavesNothingWhenCancelled) {
  struct CancelsOnProgress : Monitor {
    bool started = false;
    void progress(std::string_view, double) override { started = true; }
    bool cancelled() const override { return started; }
  } cancelling;
  EXPECT_THROW(write_volume(folder / name, volume, {}, cancelling), Cancelled);
  EXPECT_THAT(names_in_folder(), IsEmpty());
}

TEST_P(EveryOutput, KeepsTheOldFileWhenThereIsNoRoom) {
  write(name, volume);
  const auto before = names_in_folder();
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  rlimit old{};
  getrlimit(RLIMIT_FSIZE, &old);
  const rlimit small{4096, old.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string error =
      error_of([&] { write(name, random_volume(volume.geometry(), DType::float32)); });
  setrlimit(RLIMIT_FSIZE, &old);
  std::signal(SIGXFSZ, handler);
  EXPECT_THAT(error, ::testing::AllOf(HasSubstr(name), HasSubstr("too large")));
  EXPECT_EQ(names_in_folder(), before);
  EXPECT_TRUE(same_voxels(read(name), volume));
}

TEST_F(Output, NamesThatCannotBeWrittenAreRefused) {
  EXPECT_THROW(check_output(folder / "a.jpeg", {}), UsageError);
  EXPECT_THAT(error_of([&] { check_output(folder / "no/a.tif", {}); }),
              HasSubstr("does not exist"));
  EXPECT_THAT(error_of([&] { check_writable(folder.path(), {true}); }), HasSubstr("is a folder"));
}

TEST_F(Output, ALinkStaysALinkAndAPrivateFilePrivate) {
  namespace fs = std::filesystem;
  constexpr auto private_file = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(save("real.txt", "old"), private_file);
  fs::create_symlink("real.txt", folder / "link.txt");
  write_text(folder / "link.txt", "new", {true});
  EXPECT_EQ(contents_of(folder / "real.txt"), "new");
  EXPECT_EQ(fs::status(folder / "real.txt").permissions(), private_file);
  EXPECT_THAT(names_in_folder(), ElementsAre("link.txt", "real.txt"));
}

TEST_F(Output, APictureIsAPngOfItsSize) {
  write_png(folder / "a.png", {3, 2, std::vector<std::uint8_t>(18, 7)}, {});
  const std::string bytes = contents_of(folder / "a.png");
  EXPECT_EQ(bytes.substr(1, 3), "PNG");
  EXPECT_EQ(bytes.substr(16, 8), std::string("\0\0\0\3\0\0\0\2", 8));
}

}  // namespace
}  // namespace voxmill::internal::testing
