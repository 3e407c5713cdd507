#include "live/lazy_volume.hpp"

#include <numeric>

#include "support/on_device.hpp"

namespace voxmill::internal::testing {
namespace {

// Each voxel holds its own number. It counts what is read.
class NumberReader final : public VolumeReader {
 public:
  NumberReader(const Shape& shape, const Index5& chunk, Index& count)
      : VolumeReader(
            {.geometry = {shape}, .stored = DType::float32, .traversal = {.chunk = chunk}}),
        all_({shape}, DType::float32),
        count_(count) {
    std::iota(all_.floats().begin(), all_.floats().end(), 0.0F);
  }

  void read(const Block& target) override {
    count_ += target.region.count();
    copy_overlap(block_of(all_), target);
  }

 private:
  Volume all_;
  Index& count_;
};

constexpr Shape lazy_shape{3, 2, 37, 150, 171};

TEST(LazyVolume, GivesTheSamplesOfAPatchWhateverTheChunksAndTheCache) {
  Monitor silent;
  for (const Index5& chunk :
       {Index5{1, 1, 1, 1, 1}, Index5{2, 2, 9, 32, 50}, Index5{1, 1, 1, 150, 171}}) {
    for (const Point step : {Point{1, 1, 1}, Point{2, 4, 1}, Point{8, 1, 64}}) {
      Index count = 0;
      LazyVolume volume(std::make_unique<NumberReader>(lazy_shape, chunk, count), {},
                        Bytes(300'000), silent);
      const Patch patch{0, step, {{1, 7, 1}, {37 / step.z - 1, 29, 171 / step.x - 1}}};
      const Volume got = volume.read(patch, 1, silent);
      Index wrong = 0;
      for (Index i = 0; i < got.shape().count(); ++i) {
        const Extent sides = patch.box.extent;
        const Point p = Point{i / sides.x / sides.y % sides.z, i / sides.x % sides.y, i % sides.x} +
                        patch.box.corner;
        const Index plane = (2 + i / sides.count()) * 37 + p.z * step.z + step.z / 2;
        const Index number =
            (plane * 150 + p.y * step.y + step.y / 2) * 171 + p.x * step.x + step.x / 2;
        wrong += got.floats()[i] == static_cast<float>(number) ? 0 : 1;
      }
      EXPECT_EQ(wrong, 0);
    }
  }
}

TEST(LazyVolume, ReadsOnlyWhatItLacksAndKeepsWithinItsCache) {
  Monitor silent;
  Index count = 0;
  constexpr Index plane = Index{2} * 150 * 171;
  LazyVolume volume(std::make_unique<NumberReader>(lazy_shape, Index5{1, 1, 1, 150, 171}, count),
                    {}, Bytes(3 * plane * 4), silent);
  const auto slice = [](Index z) { return Patch{.box = {{z, 0, 0}, {1, 150, 171}}}; };
  volume.read_ahead(slice(5), 2, silent);
  volume.read(slice(5), 2, silent);
  EXPECT_EQ(count, plane);
  for (const Index z : {6, 7, 5, 8}) volume.read(slice(z), 2, silent);
  EXPECT_EQ(volume.uncached_cost_of(slice(5), 2), Bytes(0));
  EXPECT_EQ(volume.uncached_cost_of(slice(6), 2), volume.cost_of(slice(6)));
}

}  // namespace
}  // namespace voxmill::internal::testing
