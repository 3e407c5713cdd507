#include <wels/codec_api.h>

#include <algorithm>
#include <cmath>

#include "io/movies/movie.hpp"
#include "io/output_file.hpp"

// H.264 in 4:2:0, which is what browsers and slides play, in the boxes of ISO/IEC 14496-12 and -15.

namespace voxmill::internal::io {
namespace {

constexpr Index ticks_per_second = 90000;

template <int Size, class... Numbers>
std::string big_endian(Numbers... numbers) {
  std::string bytes;
  for (const std::uint64_t number : {static_cast<std::uint64_t>(numbers)...}) {
    for (unsigned shift = 8 * Size; shift > 0; shift -= 8)
      bytes += static_cast<char>(number >> (shift - 8));
  }
  return bytes;
}

std::string words(auto... numbers) { return big_endian<4>(numbers...); }
std::string halves(auto... numbers) { return big_endian<2>(numbers...); }

std::string box(const char* type, const std::string& content) {
  return words(8 + content.size()) + type + content;
}

// BT.709 in the range of television. An odd last row or column is repeated.
std::vector<std::uint8_t> to_yuv(const Picture& frame, Index width, Index height) {
  std::vector<std::uint8_t> planes(width * height * 3 / 2);
  const auto byte = [](float value) { return static_cast<std::uint8_t>(std::lrint(value)); };
  for (Index block = 0; block < width * height / 4; ++block) {
    float blue = 0;
    float red = 0;
    for (Index corner = 0; corner < 4; ++corner) {
      const Index x = block % (width / 2) * 2 + corner % 2;
      const Index y = block / (width / 2) * 2 + corner / 2;
      const std::uint8_t* rgb = &frame.rgb[3 * (std::min(y, frame.height - 1) * frame.width +
                                                std::min(x, frame.width - 1))];
      const auto part = [&](int c) { return static_cast<float>(rgb[c]) / 255; };
      const float luma = 0.2126F * part(0) + 0.7152F * part(1) + 0.0722F * part(2);
      planes[y * width + x] = byte(16 + 219 * luma);
      blue += (part(2) - luma) / 1.8556F;
      red += (part(0) - luma) / 1.5748F;
    }
    planes[width * height + block] = byte(128 + 56 * blue);
    planes[width * height * 5 / 4 + block] = byte(128 + 56 * red);
  }
  return planes;
}

class Mp4Writer final : public MovieWriter {
 public:
  explicit Mp4Writer(MovieTarget target) : target_(std::move(target)) {}

  void add(const Picture& frame) override {
    if (!encoder_) start(frame);
    std::vector<std::uint8_t> planes = to_yuv(frame, width_, height_);
    const std::ptrdiff_t luma = std::ptrdiff_t{width_} * height_;
    const SSourcePicture source{
        .iColorFormat = videoFormatI420,
        .iStride = {width_, width_ / 2, width_ / 2},
        .pData = {planes.data(), planes.data() + luma, planes.data() + luma * 5 / 4},
        .iPicWidth = width_,
        .iPicHeight = height_,
        .uiTimeStamp = count_ * frame_ticks() * 1000 / ticks_per_second};
    const auto coded = std::make_unique<SFrameBSInfo>();
    if (encoder_->EncodeFrame(&source, coded.get()) != cmResultSuccess || coded->iLayerNum == 0)
      throw Error("cannot encode frame {} of the movie. Write numbered PNGs", count_);
    const std::size_t before = samples_.size();
    for (const SLayerBSInfo& layer : std::span(coded->sLayerInfo, coded->iLayerNum)) {
      const char* next = reinterpret_cast<const char*>(layer.pBsBuf);
      for (const int size : std::span(layer.pNalLengthInByte, layer.iNalCount))
        add_unit({std::exchange(next, next + size), static_cast<std::size_t>(size)});
    }
    sizes_ += words(samples_.size() - before);
    ++count_;
    if (coded->eFrameType == videoFrameTypeIDR) key_frames_ += words(count_);
    if (samples_.size() > 0xF0000000)
      throw Error("the movie would pass 4 GB. Give fewer --frames or a smaller --size");
  }

  // The index comes first, so that a browser can play before all has arrived.
  void finish() override {
    const std::string head = box("ftyp", "isom" + words(512) + "isomiso2avc1mp41");
    const std::size_t offset = head.size() + index(0).size() + 8;
    write_text(target_.path, head + index(offset) + box("mdat", samples_), target_.options);
  }

 private:
  Index frame_ticks() const { return std::llround(ticks_per_second / target_.frames_per_second); }

  void start(const Picture& frame) {
    width_ = static_cast<int>(std::max<Index>(round_up(frame.width, 2), 16));
    height_ = static_cast<int>(std::max<Index>(round_up(frame.height, 2), 16));
    if (divide_up(width_, 16) * divide_up(height_, 16) > 36864 ||
        std::max(width_, height_) > 4096) {
      throw UsageError(
          "an MP4 holds frames of up to 4096 x 2304 pixels, or 3072 x 3072, and these have {} x "
          "{}. "
          "Give a smaller --size, or write numbered PNGs",
          width_, height_);
    }
    ISVCEncoder* encoder = nullptr;
    if (WelsCreateSVCEncoder(&encoder) != 0) throw OutOfMemory("cannot start the H.264 encoder");
    encoder_.reset(encoder);
    int quiet = WELS_LOG_QUIET;
    encoder->SetOption(ENCODER_OPTION_TRACE_LEVEL, &quiet);
    SEncParamExt settings{};
    encoder->GetDefaultParams(&settings);
    SSpatialLayerConfig& layer = settings.sSpatialLayers[0];
    settings.iPicWidth = layer.iVideoWidth = width_;
    settings.iPicHeight = layer.iVideoHeight = height_;
    settings.fMaxFrameRate = layer.fFrameRate =
        static_cast<float>(std::max(target_.frames_per_second, 1.0));
    // Every frame is kept, at one quality, whatever that takes.
    settings.iRCMode = RC_OFF_MODE;
    settings.bEnableFrameSkip = settings.bEnableAdaptiveQuant =
        settings.bEnableBackgroundDetection = false;
    layer.iDLayerQp = 18;
    settings.uiIntraPeriod = 48;
    settings.eSpsPpsIdStrategy = CONSTANT_ID;
    settings.iComplexityMode = HIGH_COMPLEXITY;
    layer.bVideoSignalTypePresent = layer.bColorDescriptionPresent = true;
    layer.uiVideoFormat = VF_UNDEF;
    layer.uiColorPrimaries = CP_BT709;
    layer.uiTransferCharacteristics = TRC_IEC61966_2_1;
    layer.uiColorMatrix = CM_BT709;
    if (encoder->InitializeExt(&settings) != cmResultSuccess)
      throw Error("the H.264 encoder refuses frames of {} x {}. Write numbered PNGs", width_,
                  height_);
  }

  // It comes after a start code, in whose place the file has its length.
  void add_unit(std::string_view unit) {
    unit.remove_prefix(unit.find('\1') + 1);
    const unsigned type = static_cast<unsigned char>(unit.at(0)) & 31U;
    if (type == 7 || type == 8) {
      (type == 7 ? sequence_parameters_ : picture_parameters_) = unit;
    } else {
      (samples_ += words(unit.size())) += unit;
    }
  }

  std::string description() const {
    const std::string decoder = "\1" + sequence_parameters_.substr(1, 3) + "\xFF\xE1" +
                                halves(sequence_parameters_.size()) + sequence_parameters_ + "\1" +
                                halves(picture_parameters_.size()) + picture_parameters_;
    return box("avc1", words(0, 1, 0, 0, 0, 0) + halves(width_, height_) +
                           words(0x480000, 0x480000, 0) + halves(1) + std::string(32, '\0') +
                           halves(24, 0xFFFF) + box("avcC", decoder));
  }

  // Most boxes start with a word for their version and flags. All samples are one chunk.
  std::string index(std::size_t offset) const {
    const std::string samples =
        box("stsd", words(0, 1) + description()) + box("stts", words(0, 1, count_, frame_ticks())) +
        box("stss", words(0, key_frames_.size() / 4) + key_frames_) +
        box("stsc", words(0, 1, 1, count_, 1)) + box("stsz", words(0, 0, count_) + sizes_) +
        box("stco", words(0, 1, offset));
    const Index duration = count_ * frame_ticks();
    const std::string media =
        box("mdhd", words(0, 0, 0, ticks_per_second, duration) + halves(0x55C4, 0)) +
        box("hdlr", words(0, 0) + "vide" + words(0, 0, 0) + '\0') +
        box("minf", box("vmhd", words(1, 0, 0)) +
                        box("dinf", box("dref", words(0, 1) + box("url ", words(1)))) +
                        box("stbl", samples));
    const std::string identity = words(0x10000, 0, 0, 0, 0x10000, 0, 0, 0, 0x40000000);
    const std::string track = box("tkhd", words(3, 0, 0, 1, 0, duration, 0, 0, 0, 0) + identity +
                                              halves(width_, 0, height_, 0));
    return box("moov",
               box("mvhd", words(0, 0, 0, ticks_per_second, duration, 0x10000, 0x1000000, 0, 0) +
                               identity + words(0, 0, 0, 0, 0, 0, 2)) +
                   box("trak", track + box("mdia", media)));
  }

  MovieTarget target_;
  std::unique_ptr<ISVCEncoder, decltype(&WelsDestroySVCEncoder)> encoder_{nullptr,
                                                                          WelsDestroySVCEncoder};
  int width_ = 0;
  int height_ = 0;
  Index count_ = 0;
  std::string sequence_parameters_;
  std::string picture_parameters_;
  std::string samples_;
  std::string sizes_;
  std::string key_frames_;
};

}  // namespace

std::unique_ptr<MovieWriter> create_mp4(const MovieTarget& target) {
  if (static_cast<double>(target.frames) / target.frames_per_second > 12 * 3600)
    throw UsageError("an MP4 may last 12 hours. Give a higher --fps");
  return std::make_unique<Mp4Writer>(target);
}

}  // namespace voxmill::internal::io
