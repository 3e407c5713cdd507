#include <gmock/gmock.h>

#include "backend/convolver.hpp"
#include "base/messages.hpp"
#include "batch/batch.hpp"
#include "support/files.hpp"
#include "support/layers.hpp"

namespace voxmill::internal::testing {
namespace {

using ::testing::HasSubstr;

// The CPU, with a sticky error from its first download on.
class DyingDevice final : public Device {
 public:
  explicit DyingDevice(std::unique_ptr<Device> cpu) : Device(cpu->info()), cpu_(std::move(cpu)) {}

  Bytes free_memory() const override { return cpu_->free_memory(); }
  Extent largest_texture() const override { return cpu_->largest_texture(); }
  std::unique_ptr<Convolver> make_convolver(const ConvolutionGrid&) override { return nullptr; }
  Index upload(ConstStridedView source, Field target) override {
    synchronize();
    return cpu_->upload(source, target);
  }
  Index download(ConstField, StridedView) override {
    is_dead_ = true;
    synchronize();
    return 0;
  }
  void copy(ConstField source, Field target) override { cpu_->copy(source, target); }
  void synchronize() override {
    if (is_dead_) throw Error("the launch timed out");
  }
  std::optional<std::string> lasting_failure() const override {
    return is_dead_ ? std::optional("the launch timed out") : std::nullopt;
  }
  void keep_pace() override {}
  void attach_thread() override {}

 private:
  struct Storage : PitchedStorage {
    HostMemory memory;
  };

  std::unique_ptr<PitchedStorage> allocate_rows(Bytes width, Index height, Index depth,
                                                std::optional<Bytes>) override {
    auto storage = std::make_unique<Storage>();
    storage->pitch = round_up(width, Bytes(64));
    storage->memory = HostMemory(storage->pitch * height * depth);
    storage->data = storage->memory.data();
    return storage;
  }
  std::unique_ptr<Texture<float>> make_scalar_texture(Extent) override { return nullptr; }
  std::unique_ptr<Texture<Texel4>> make_texel4_texture(Extent) override { return nullptr; }

  std::unique_ptr<Device> cpu_;
  bool is_dead_ = false;
};

class Retiring : public ::testing::Test {
 public:
  // What became of each of seven files: "" if it was made.
  std::vector<std::string> run(Index members, Index dying) {
    const Recipe recipe{{"arithmetic", {{"add", "1"}}}};
    std::vector<FileSet> files;
    for (int i = 0; i < 7; ++i) {
      const auto input = folder / fmt::format("{}.npy", i);
      write_volume(input, Volume({{.c = 2, .x = 1}}, std::vector<float>{1, 2}), {}, heard);
      files.push_back({input, destinations_of(recipe, folder / fmt::format("{}.nrrd", i))});
    }
    std::vector<std::string> ends(files.size(), "no outcome");
    run_as_team(members, [&](Team& team) {
      Batch batch{.files = files, .named = std::make_shared<Files>()};
      batch.program = checked_program(recipe, *batch.named, heard);
      batch.on_outcome = [&](Index file, const batch::Outcome& outcome) {
        try {
          ends[file] = "";
          if (outcome.failure) std::rethrow_exception(outcome.failure);
        } catch (const Error& error) {
          ends[file] = error.what();
        }
      };
      const auto open = [&]() -> std::unique_ptr<Device> {
        auto cpu = open_device({DeviceKind::cpu}, heard);
        if (team.all.rank >= dying) return cpu;
        return std::make_unique<DyingDevice>(std::move(cpu));
      };
      run_batch(batch, std::async(std::launch::deferred, open), team, heard);
    });
    for (std::size_t i = 0; i < files.size(); ++i)
      EXPECT_EQ(std::filesystem::exists(files[i].output()), ends[i].empty());
    return ends;
  }

  ScratchFolder folder;
  Messages heard;
};

TEST_F(Retiring, ADeadDeviceLeavesItsFilesToTheOthers) {
  const std::vector<std::string> ends = run(3, 2);
  EXPECT_THAT(ends, ::testing::ElementsAre(HasSubstr("timed out"), HasSubstr("timed out"), "", "",
                                           "", "", ""));
  EXPECT_THAT(heard.take(),
              ::testing::Contains(::testing::Pair(HasSubstr("takes no more files"), true)));
}

TEST_F(Retiring, TheLastDeviceLeavesThemToARerun) {
  const std::vector<std::string> ends = run(1, 1);
  EXPECT_THAT(ends[0], HasSubstr("timed out"));
  EXPECT_THAT(std::vector(ends.begin() + 1, ends.end()), ::testing::Each(HasSubstr("again")));
}

}  // namespace
}  // namespace voxmill::internal::testing
