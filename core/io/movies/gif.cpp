#include <gif_lib.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "io/movies/movie.hpp"
#include "io/output_file.hpp"

namespace voxmill::internal::io {
namespace {

// All the pixels of a frame that have one colour, as 0xRRGGBB.
struct Swatch {
  std::uint32_t colour;
  double pixels;

  double part(unsigned c) const { return colour >> (16 - 8 * c) & 255U; }
};

// Some swatches that are to become one colour.
struct Cluster {
  std::span<Swatch> members;
  std::array<double, 3> mean{};
  std::array<double, 3> spread{};

  explicit Cluster(std::span<Swatch> swatches) : members(swatches) {
    double pixels = 0;
    for (const Swatch& swatch : members) {
      pixels += swatch.pixels;
      for (unsigned c = 0; c < 3; ++c) mean.at(c) += swatch.pixels * swatch.part(c);
    }
    for (double& part : mean) part /= pixels;
    for (const Swatch& swatch : members) {
      for (unsigned c = 0; c < 3; ++c)
        spread.at(c) += swatch.pixels * std::pow(swatch.part(c) - mean.at(c), 2);
    }
  }
  double error() const { return members.size() > 1 ? std::ranges::max(spread) : 0; }
};

// Splits the cluster that errs most, at its mean, until there are 256. So a frame with no more
// colours than that stays exact.
std::vector<Cluster> clusters_of(std::span<Swatch> swatches) {
  std::vector<Cluster> all{Cluster(swatches)};
  while (all.size() < 256) {
    Cluster& worst = *std::ranges::max_element(all, {}, &Cluster::error);
    if (worst.error() == 0) break;
    const auto c =
        static_cast<unsigned>(std::ranges::max_element(worst.spread) - worst.spread.begin());
    const auto high = std::ranges::partition(
        worst.members, [&](const Swatch& swatch) { return swatch.part(c) < worst.mean.at(c); });
    worst = Cluster(worst.members.first(worst.members.size() - high.size()));
    all.emplace_back(high);
  }
  return all;
}

class GifWriter final : public MovieWriter {
 public:
  explicit GifWriter(MovieTarget target) : target_(std::move(target)) {
    const auto append = [](GifFileType* file, const GifByteType* bytes, int count) {
      static_cast<std::string*>(file->UserData)
          ->append(reinterpret_cast<const char*>(bytes), count);
      return count;
    };
    int error = 0;
    file_.reset(EGifOpen(&bytes_, append, &error));
    if (!file_) throw OutOfMemory("cannot start a GIF");
  }

  void add(const Picture& frame) override {
    const auto width = static_cast<int>(frame.width);
    const auto height = static_cast<int>(frame.height);
    if (count_ == 0) start(width, height);
    // Delays are in hundredths of a second, so each makes up for the rounding of those before.
    const auto time_of = [&](Index number) {
      return static_cast<int>(
          std::lround(100 * static_cast<double>(number) / target_.frames_per_second));
    };
    const GraphicsControlBlock control{DISPOSE_DO_NOT, false, time_of(count_ + 1) - time_of(count_),
                                       NO_TRANSPARENT_COLOR};
    std::array<GifByteType, 4> block{};
    EGifGCBToExtension(&control, block.data());
    check(EGifPutExtension(file_.get(), GRAPHICS_EXT_FUNC_CODE, block.size(), block.data()));
    ++count_;

    std::array<GifColorType, 256> colours{};
    std::vector<GifPixelType> pixels = quantised(frame, colours);
    const ColorMapObject palette{256, 8, false, colours.data()};
    check(EGifPutImageDesc(file_.get(), 0, 0, width, height, false, &palette));
    check(EGifPutLine(file_.get(), pixels.data(), width * height));
  }

  void finish() override {
    file_.reset();
    write_text(target_.path, bytes_, target_.options);
  }

 private:
  struct Close {
    void operator()(GifFileType* file) const { EGifCloseFile(file, nullptr); }
  };

  void check(int status) const {
    if (status != GIF_OK) throw Error("cannot encode a GIF: {}", GifErrorString(file_->Error));
  }

  void start(int width, int height) {
    EGifSetGifVersion(file_.get(), true);
    check(EGifPutScreenDesc(file_.get(), width, height, 8, 0, nullptr));
    // This makes it loop.
    check(EGifPutExtensionLeader(file_.get(), APPLICATION_EXT_FUNC_CODE));
    check(EGifPutExtensionBlock(file_.get(), 11, "NETSCAPE2.0"));
    check(EGifPutExtensionBlock(file_.get(), 3, "\1\0\0"));
    check(EGifPutExtensionTrailer(file_.get()));
  }

  std::vector<GifPixelType> quantised(const Picture& frame, std::span<GifColorType> colours) {
    const auto colour_at = [&](std::size_t i) {
      return std::uint32_t{frame.rgb[3 * i]} << 16U | std::uint32_t{frame.rgb[3 * i + 1]} << 8U |
             frame.rgb[3 * i + 2];
    };
    std::vector<GifPixelType> pixels(frame.rgb.size() / 3);
    std::vector<Swatch> swatches;
    for (std::size_t i = 0; i < pixels.size(); ++i) {
      if (by_colour_[colour_at(i)]++ == 0) swatches.push_back({colour_at(i), 0});
    }
    for (Swatch& swatch : swatches) swatch.pixels = by_colour_[swatch.colour];
    std::uint32_t number = 0;
    for (const Cluster& cluster : clusters_of(swatches)) {
      const auto part = [&](int c) {
        return static_cast<GifByteType>(std::lround(cluster.mean.at(c)));
      };
      colours[number] = {part(0), part(1), part(2)};
      for (const Swatch& swatch : cluster.members) by_colour_[swatch.colour] = number;
      ++number;
    }
    for (std::size_t i = 0; i < pixels.size(); ++i)
      pixels[i] = static_cast<GifPixelType>(by_colour_[colour_at(i)]);
    for (const Swatch& swatch : swatches) by_colour_[swatch.colour] = 0;
    return pixels;
  }

  MovieTarget target_;
  std::string bytes_;
  std::unique_ptr<GifFileType, Close> file_;
  Index count_ = 0;
  // A count of pixels, and then a place in the palette. All 0 between frames.
  std::vector<std::uint32_t> by_colour_ = std::vector<std::uint32_t>(1U << 24U);
};

}  // namespace

std::unique_ptr<MovieWriter> create_gif(const MovieTarget& target) {
  if (target.frames_per_second > 50)
    throw UsageError(
        "browsers play a GIF at up to 50 frames a second. Give a lower --fps, or write an MP4");
  return std::make_unique<GifWriter>(target);
}

}  // namespace voxmill::internal::io
