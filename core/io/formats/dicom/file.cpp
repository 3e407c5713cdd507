#include "io/formats/dicom/file.hpp"

#include <dcmtk/dcmdata/dcdeftag.h>
#include <dcmtk/dcmdata/dcfcache.h>
#include <dcmtk/dcmdata/dcfilefo.h>
#include <dcmtk/dcmdata/dcmetinf.h>
#include <dcmtk/dcmdata/dcpixel.h>
#include <dcmtk/dcmdata/dcpixseq.h>
#include <dcmtk/dcmdata/dcpxitem.h>
#include <dcmtk/dcmdata/dcuid.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/text.hpp"
#include "io/binary.hpp"
#include "io/codecs/image_codecs.hpp"
#include "io/formats/dicom/elements.hpp"
#include "io/formats/dicom/frames.hpp"
#include "io/formats/dicom/toolkit.hpp"
#include "io/unicode.hpp"

namespace voxmill::internal::io {
namespace {

using namespace dicom;

constexpr Index most_frames = 1'000'000;
constexpr Bytes largest_frame = mebibytes(2048);
constexpr std::string_view cut_off = "it is cut off: it has fewer pixels than its header calls for";

void check(const OFCondition& result) {
  if (result.bad())
    throw Error("it is cut off or is damaged DICOM ({}). Copy or export it again",
                to_lower(result.text()));
}

// The bits above those that are stored may hold an overlay.
template <class T>
void clear_unused_bits(std::span<std::byte> pixels, Index unused) {
  for (T& value : std::span(reinterpret_cast<T*>(pixels.data()), pixels.size() / sizeof(T))) {
    value = static_cast<T>(static_cast<T>(value << unused) >> unused);
  }
}

}  // namespace

struct DicomFile::State {
  std::filesystem::path path;
  DcmFileFormat file;
  DcmFileCache cache;
  DcmElement* pixels = nullptr;
  // Null unless the pixels are compressed.
  DcmPixelSequence* fragments = nullptr;
  std::vector<std::vector<DcmPixelItem*>> frame_fragments;
  Index next_frame = 0;
  Uint32 next_fragment = 0;
  Index bytes_decoded = 0;

  DcmDataset* dataset() { return file.getDataset(); }
  DcmXfer syntax() { return dataset()->getOriginalXfer(); }
  bool is_rle() { return syntax().getXfer() == EXS_RLELossless; }
  bool is_jpeg() { return syntax().getJPEGProcess8Bit() != 0; }
  // High-Throughput too, but not Part 2's transforms across components.
  bool is_jpeg_2000() {
    const std::string_view id = syntax().getXferID();
    return std::ranges::count(words_of("90 91 201 202 203"), id.substr(id.rfind('.') + 1)) > 0 &&
           id.starts_with("1.2.840.10008.1.2.4.");
  }

  std::string find_fault(const DicomImage& image, Index frames) {
    const Index size = image.rows * image.columns * image.samples * size_of(image.dtype).count();
    if (size == 0 || frames == 0) return "it has an image without pixels";
    if (Bytes(size) > largest_frame || frames > most_frames) {
      return fmt::format("it is past the limits of {} frames and {} a frame", most_frames,
                         to_string(largest_frame));
    }
    if (!fragments) {
      if (text(dataset(), DCM_PhotometricInterpretation).ends_with("_422"))
        return "its colours are subsampled; save it as RGB";
      if (syntax().isBigEndian() && size_of(image.dtype) > Bytes(2))
        return "it is big-endian with over 16 bits a pixel; save it as little-endian";
      const Index length = pixels->getLengthField();
      const Index needed = image.binary ? divide_up(size * frames, 8) : size * frames;
      if (length > needed + 256) return "it has more pixels than its header calls for";
      return std::string(length < needed ? cut_off : "");
    }
    const bool jpeg_ls =
        syntax().getXfer() == EXS_JPEGLSLossless || syntax().getXfer() == EXS_JPEGLSLossy;
    if (image.binary || (!is_rle() && !is_jpeg() && !jpeg_ls && !is_jpeg_2000())) {
      return fmt::format(
          "its compression ({}) cannot be read; decompress it first, as with gdcmconv --raw",
          syntax().getXferName());
    }
    // The first item is a table of offsets. A run codes 128 bytes in 2, and JPEG takes at least a
    // bit for each block.
    const auto stored = static_cast<Index>(std::filesystem::file_size(path));
    const Index best_ratio = is_rle() ? 64 : 1 << (is_jpeg() ? 12 : 20);
    if (std::cmp_less_equal(fragments->card(), frames) || size * frames / best_ratio > stored)
      return std::string(cut_off);
    return "";
  }

  // DCMTK decodes a JPEG of any size into the frame, as long as it fits.
  void check_jpeg_size(const DicomImage& image) {
    DcmPixelItem* item = nullptr;
    check(fragments->getItem(item, 1));
    std::string start(std::min<Uint32>(item->getLength(), 1 << 16), '\0');
    check(item->getPartialValue(start.data(), 0, start.size(), &cache));
    const Record jpeg(start, std::endian::big);
    for (std::size_t at = 2; at + 10 <= start.size() && start[at] == '\xFF';
         at += 2 + jpeg.get<std::uint16_t>(at + 2)) {
      if (const auto marker = jpeg.get<std::uint8_t>(at + 1); marker < 0xC0 || marker > 0xC3)
        continue;
      if (std::cmp_not_equal(jpeg.get<std::uint16_t>(at + 5), image.rows) ||
          std::cmp_not_equal(jpeg.get<std::uint16_t>(at + 7), image.columns) ||
          std::cmp_not_equal(jpeg.get<std::uint8_t>(at + 9), image.samples) ||
          Bytes(divide_up(jpeg.get<std::uint8_t>(at + 4), 8)) != size_of(image.dtype)) {
        throw Error("its JPEG data and its header differ in the size of the image or of a pixel");
      }
      return;
    }
  }

  // DCMTK has no decoder for it. A frame's first fragment is the one that starts as a picture does.
  void decode_jpeg_2000_frame(const DicomImage& image, Index frame, std::span<std::byte> buffer) {
    const bool is_first = frame_fragments.empty();
    for (DcmObject* next = fragments->nextInContainer(nullptr);
         is_first && (next = fragments->nextInContainer(next)) != nullptr;) {
      auto* item = static_cast<DcmPixelItem*>(next);
      std::string start(std::min<Uint32>(item->getLength(), 8), '\0');
      if (!start.empty()) check(item->getPartialValue(start.data(), 0, start.size(), &cache));
      if (frame_fragments.empty() || start.starts_with("\xFF\x4F\xFF\x51") ||
          start.ends_with("jP  "))
        frame_fragments.emplace_back();
      frame_fragments.back().push_back(item);
    }
    if (frame >= std::ssize(frame_fragments)) throw Error("{}", cut_off);
    std::vector<std::byte> stored;
    for (DcmPixelItem* item : frame_fragments[frame]) {
      stored.resize(stored.size() + item->getLength());
      check(item->getPartialValue(stored.data() + stored.size() - item->getLength(), 0,
                                  item->getLength(), &cache));
    }
    decode_jpeg_2000(stored, {image.rows, image.columns, image.samples, image.dtype}, buffer);
  }

  OFCondition decompress_next(std::span<std::byte> buffer) {
    OFString colours;
    return pixels->getUncompressedFrame(dataset(), next_frame++, next_fragment, buffer.data(),
                                        buffer.size(), colours, &cache);
  }

  void decompress(const DicomImage& image, Index frame, std::span<std::byte> buffer) {
    if (is_jpeg() && bytes_decoded == 0) check_jpeg_size(image);
    const auto resume =
        frame >= next_frame ? std::pair(next_frame, next_fragment) : std::pair<Index, Uint32>();
    if (frame != next_frame) next_fragment = 0;
    next_frame = frame;
    if (decompress_next(buffer).bad()) {
      // Without a table of offsets, a frame of several fragments is found only from those before.
      std::tie(next_frame, next_fragment) = resume;
      while (next_frame <= frame) check(decompress_next(buffer));
    }
    // DCMTK keeps every fragment that it has read.
    bytes_decoded += std::ssize(buffer);
    if (Bytes(bytes_decoded) < mebibytes(8)) return;
    bytes_decoded = 1;
    for (DcmObject* item = nullptr; (item = fragments->nextInContainer(item)) != nullptr;) {
      static_cast<DcmPixelItem*>(item)->compact();
    }
  }
};

bool is_dicom(std::string_view start) {
  using namespace std::string_view_literals;
  if (start.size() < 132) return false;
  // Old files have no preamble, and start with one of the first elements of group 8.
  return start.substr(128, 4) == "DICM" || start.starts_with("\x08\0\x05\0"sv) ||
         start.starts_with("\x08\0\x08\0"sv) || start.starts_with("\x08\0\x16\0"sv) ||
         start.starts_with("\x08\0\0\0\x04\0\0\0"sv) || start.starts_with("\x02\0\0\0UL"sv);
}

DicomFile::DicomFile(const std::filesystem::path& path) : state_(std::make_unique<State>()) {
  prepare_dcmtk();
  state_->path = path;
  // A bare "-" would be standard input.
  check(state_->file.loadFile(std::filesystem::absolute(path).c_str()));
  for (const DcmTagKey& tag : {DCM_PixelData, DCM_FloatPixelData, DCM_DoubleFloatPixelData}) {
    if (state_->dataset()->findAndGetElement(tag, state_->pixels).good()) break;
  }
  if (state_->pixels && state_->pixels->ident() == EVR_PixelData) {
    auto* pixels = static_cast<DcmPixelData*>(state_->pixels);
    E_TransferSyntax syntax{};
    const DcmRepresentationParameter* parameters = nullptr;
    pixels->getOriginalRepresentationKey(syntax, parameters);
    pixels->getEncapsulatedRepresentation(syntax, parameters, state_->fragments);
  }
}

DicomFile::~DicomFile() = default;

std::vector<DicomFrame> DicomFile::frames() {
  DcmDataset* dataset = state_->dataset();
  if (!state_->pixels) {
    if (dataset->card() == 0 ||
        dcmIsImageStorageSOPClassUID(
            text(state_->file.getMetaInfo(), DCM_MediaStorageSOPClassUID).c_str())) {
      throw Error("{}. Copy or export it again", cut_off);
    }
    return {};
  }
  const auto image = std::make_shared<DicomImage>(DicomImage{
      state_->path, text(dataset, DCM_SeriesInstanceUID), text(dataset, DCM_SOPInstanceUID)});
  image->title = fmt::format("{} series {} {:?}", to_utf8(text(dataset, DCM_Modality)),
                             to_utf8(text(dataset, DCM_SeriesNumber)),
                             to_utf8(text(dataset, DCM_SeriesDescription)));
  image->echo = text(dataset, DCM_EchoNumbers);
  const auto side = [&](const DcmTagKey& tag, Index otherwise) {
    return std::min<Index>(whole_number(dataset, tag, otherwise), UINT16_MAX);
  };
  image->rows = side(DCM_Rows, 0);
  image->columns = side(DCM_Columns, 0);
  image->samples = side(DCM_SamplesPerPixel, 1);
  image->mosaic = text(dataset, DCM_ImageType).find("MOSAIC") != std::string::npos;
  image->photometric = text(dataset, DCM_PhotometricInterpretation);
  // Both kinds of JPEG decoder turn theirs into RGB.
  image->luma_and_chroma = image->photometric.starts_with("YBR") && !state_->is_jpeg() &&
                           !image->photometric.ends_with("CT");
  image->segmentation = text(dataset, DCM_SegmentationType);
  if (const double milliseconds = hint(dataset, DCM_FrameTime); milliseconds > 0)
    image->frame_time = milliseconds / 1000;
  std::string_view family = side(DCM_PixelRepresentation, 0) == 1 ? "int" : "uint";
  if (state_->pixels->getTag() != DCM_PixelData) family = "float";
  const Index bits = side(DCM_BitsAllocated, 0);
  image->binary = bits == 1;
  const auto dtype = image->binary ? DType::uint8 : parse_dtype(fmt::format("{}{}", family, bits));
  image->dtype = dtype.value_or(DType::uint8);
  const Index count = whole_number(dataset, DCM_NumberOfFrames, 1);
  image->fault = dtype ? state_->find_fault(*image, count)
                       : fmt::format("its pixels have {} bits; save it with 8, 16 or 32", bits);

  DcmSequenceOfItems* per_frame = nullptr;
  dataset->findAndGetSequence(DCM_PerFrameFunctionalGroupsSequence, per_frame);
  if (per_frame && per_frame->card() > 0 && std::cmp_not_equal(per_frame->card(), count) &&
      image->fault.empty()) {
    image->fault = fmt::format("it describes {} frames and has {}", per_frame->card(), count);
  }
  return describe_frames(dataset, image, image->fault.empty() ? count : 1);
}

Block DicomFile::decode(const DicomImage& image, Index frame, const Region& plane,
                        Scratch& scratch) {
  if (!state_->pixels) throw Error("it has changed since it was opened");
  DcmDataset* dataset = state_->dataset();
  const Index bits = size_of(image.dtype).count() * 8;
  const Index size = plane.count() * bits / 8;
  // DCMTK works in whole 16-bit words.
  const auto buffer = scratch.bytes(round_up(size, 2));
  if (state_->fragments != nullptr && state_->is_jpeg_2000()) {
    state_->decode_jpeg_2000_frame(image, frame, buffer);
  } else if (state_->fragments) {
    state_->decompress(image, frame, buffer);
  } else if (image.binary) {
    const Index skipped = frame * size % 8;
    std::vector<std::byte> packed(divide_up(skipped + size, 8));
    check(state_->pixels->getPartialValue(packed.data(), frame * size / 8, packed.size(),
                                          &state_->cache));
    for (Index i = 0; i < size; ++i)
      buffer[i] = packed[(skipped + i) / 8] >> (skipped + i) % 8 & std::byte{1};
  } else {
    check(state_->pixels->getPartialValue(buffer.data(), frame * size, size, &state_->cache));
  }
  const Index unused = bits - whole_number(dataset, DCM_BitsStored, bits);
  if (unused > 0 && unused < bits) {
    if (image.dtype == DType::uint8) clear_unused_bits<std::uint8_t>(buffer, unused);
    if (image.dtype == DType::int8) clear_unused_bits<std::int8_t>(buffer, unused);
    if (image.dtype == DType::uint16) clear_unused_bits<std::uint16_t>(buffer, unused);
    if (image.dtype == DType::int16) clear_unused_bits<std::int16_t>(buffer, unused);
    if (image.dtype == DType::uint32) clear_unused_bits<std::uint32_t>(buffer, unused);
    if (image.dtype == DType::int32) clear_unused_bits<std::int32_t>(buffer, unused);
  }
  const bool planar = whole_number(dataset, DCM_PlanarConfiguration, 0) == 1 &&
                      (state_->fragments == nullptr || state_->is_rle());
  return Block::dense(buffer.data(), image.dtype, plane, order_of(planar ? "cyx" : "yxc"));
}

}  // namespace voxmill::internal::io
