#include "io/formats/tiff/file.hpp"

#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <utility>

#include "io/binary.hpp"
#include "io/errors.hpp"

namespace voxmill::internal::io {
namespace {

using Stream = TiffFile::Stream;
using namespace std::string_view_literals;

constexpr Bytes largest_chunk = mebibytes(4096);

tmsize_t read_stream(thandle_t handle, void* data, tmsize_t size) {
  auto& stream = *static_cast<Stream*>(handle);
  try {
    const Index count =
        stream.file->read_some(static_cast<Index>(stream.position),
                               {static_cast<std::byte*>(data), static_cast<std::size_t>(size)});
    stream.position += count;
    if (count < size) stream.cut_off = true;
    return count;
  } catch (const Error& error) {
    stream.error = error.what();
    return -1;
  }
}

toff_t stream_size(thandle_t handle) { return static_cast<Stream*>(handle)->file->size(); }

toff_t seek_stream(thandle_t handle, toff_t offset, int whence) {
  auto& stream = *static_cast<Stream*>(handle);
  if (whence == SEEK_CUR) offset += stream.position;
  if (whence == SEEK_END) offset += stream_size(handle);
  return stream.position = offset;
}

int keep_error(TIFF*, void* handle, const char*, const char* format, va_list arguments) {
  auto& stream = *static_cast<Stream*>(handle);
  std::array<char, 256> message{};
  std::vsnprintf(message.data(), message.size(), format, arguments);
  if (stream.error.empty()) stream.error = message.data();
  return 1;
}

// Most warnings are about private tags. These decoders, though, only warn when they make up pixels.
int keep_grave_warning(TIFF* file, void* handle, const char* module, const char* format,
                       va_list arguments) {
  const std::string_view source = module ? module : "";
  const bool grave = source == "JPEGLib" || source.starts_with("Fax") || source == "PackBitsDecode";
  return grave ? keep_error(file, handle, module, format, arguments) : 1;
}

template <class T>
T field(TIFF* file, std::uint32_t tag, T otherwise = 0) {
  T value = otherwise;
  return TIFFGetField(file, tag, &value) == 1 ? value : otherwise;
}

template <class T>
std::span<const T> private_field(TIFF* file, std::uint32_t tag, TIFFDataType type) {
  const TIFFField* known = TIFFFindField(file, tag, type);
  std::uint32_t count = 0;
  const T* values = nullptr;
  if (!known || TIFFFieldReadCount(known) != TIFF_VARIABLE2 ||
      TIFFGetField(file, tag, &count, &values) != 1 || !values) {
    return {};
  }
  return {values, count};
}

std::optional<DType> sample_type(int format, int bits) {
  if (format == SAMPLEFORMAT_IEEEFP) return parse_dtype(fmt::format("float{}", bits));
  if (format == SAMPLEFORMAT_INT) return parse_dtype(fmt::format("int{}", bits));
  if (format != SAMPLEFORMAT_UINT && format != SAMPLEFORMAT_VOID) return std::nullopt;
  return parse_dtype(fmt::format("uint{}", bits < 16 ? round_up(bits, 8) : bits));
}

// The most bytes that one stored byte can decode to, or 0 where there is no useful bound.
Index best_ratio(int compression) {
  if (compression == COMPRESSION_NONE) return 1;
  const bool bounded = compression == COMPRESSION_LZW || compression == COMPRESSION_PACKBITS ||
                       compression == COMPRESSION_DEFLATE ||
                       compression == COMPRESSION_ADOBE_DEFLATE;
  if (compression == COMPRESSION_ZSTD || compression == COMPRESSION_LZMA) return 1 << 16;
  return bounded ? 4096 : 0;
}

}  // namespace

bool TiffPage::same_kind(const TiffPage& other) const {
  return height == other.height && width == other.width && samples == other.samples &&
         dtype == other.dtype;
}

std::string TiffPage::kind() const {
  const std::string text = fmt::format("{} x {} {}", height, width, name_of(dtype));
  return samples > 1 ? fmt::format("{}, {} samples", text, samples) : text;
}

bool is_tiff(std::string_view start) {
  start = start.substr(0, 4);
  return start == "II*\0"sv || start == "MM\0*"sv || start == "II+\0"sv || start == "MM\0+"sv;
}

TiffFile::TiffFile(std::shared_ptr<const std::filesystem::path> path)
    : path_(std::move(path)), stream_{std::make_shared<InputFile>(*path_)} {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
      TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_error, &stream_);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), keep_grave_warning, &stream_);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(),
                                      stream_.file->size() * 4 + mebibytes(512).count());
  // Read the header only, map nothing, and leave the strips as they are.
  handle_ = TIFFClientOpenExt(
      "TIFF", "rhmc", &stream_, read_stream,
      [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; }, seek_stream,
      [](thandle_t) { return 0; }, stream_size, nullptr, nullptr, options.get());
  if (!handle_) check(false);
}

TiffFile::~TiffFile() { TIFFClose(handle_); }

std::endian TiffFile::byte_order() const {
  return TIFFIsBigEndian(handle_) != 0 ? std::endian::big : std::endian::little;
}

void TiffFile::check(bool succeeded) const {
  if (stream_.cut_off) {
    throw Error("it is cut off: it refers to data past its end. Copy or export it again");
  }
  if (!succeeded) {
    throw Error("it is a damaged TIFF ({})", stream_.error.empty() ? "no image" : stream_.error);
  }
}

TiffTags TiffFile::read_tags() {
  const std::string start = stream_.file->text(0, 16);
  const Record header(start, byte_order());
  const std::uint64_t first =
      TIFFIsBigTIFF(handle_) != 0 ? header.get<std::uint64_t>(8) : header.get<std::uint32_t>(4);
  check(first != 0 && TIFFSetSubDirectory(handle_, first) == 1);
  TiffTags tags;
  tags.description = field<const char*>(handle_, TIFFTAG_IMAGEDESCRIPTION, "");
  tags.software = field<const char*>(handle_, TIFFTAG_SOFTWARE, "");
  if (const auto unit = field<std::uint16_t>(handle_, TIFFTAG_RESOLUTIONUNIT); unit > RESUNIT_NONE)
    tags.resolution_unit = unit == RESUNIT_INCH ? 25400 : 10000;
  if (const auto x = field<float>(handle_, TIFFTAG_XRESOLUTION); x > 0) tags.x_resolution = x;
  if (const auto y = field<float>(handle_, TIFFTAG_YRESOLUTION); y > 0) tags.y_resolution = y;
  const auto lengths = private_field<std::uint32_t>(handle_, imagej_lengths_tag, TIFF_LONG);
  const auto block = private_field<char>(handle_, imagej_block_tag, TIFF_BYTE);
  tags.imagej_lengths.assign(lengths.begin(), lengths.end());
  tags.imagej_block.assign(block.begin(), block.end());
  return tags;
}

std::vector<TiffPage> TiffFile::read_pages(const Monitor& monitor) {
  std::vector<TiffPage> pages;
  while (true) {
    monitor.throw_if_cancelled();
    pages.push_back(describe_page());
    if (TIFFLastDirectory(handle_) != 0) return pages;
    if (std::ssize(pages) == most_tiff_pages)
      throw Error("it has more than the limit of {} pages", most_tiff_pages);
    stream_.error.clear();
    check(TIFFReadDirectory(handle_) == 1);
  }
}

TiffPage TiffFile::read_page(std::uint64_t directory) {
  directory_ = 0;
  check(TIFFSetSubDirectory(handle_, directory) == 1);
  return describe_page();
}

TiffPage TiffFile::describe_page() {
  const auto number = [&](std::uint32_t tag, std::uint16_t otherwise) {
    return field(handle_, tag, otherwise);
  };
  TiffPage page{path_, TIFFCurrentDirOffset(handle_)};
  page.height = field<std::uint32_t>(handle_, TIFFTAG_IMAGELENGTH);
  page.width = field<std::uint32_t>(handle_, TIFFTAG_IMAGEWIDTH);
  page.samples = number(TIFFTAG_SAMPLESPERPIXEL, 1);
  page.bits = number(TIFFTAG_BITSPERSAMPLE, 1);
  page.planar = page.samples > 1 && number(TIFFTAG_PLANARCONFIG, 1) == PLANARCONFIG_SEPARATE;
  page.tiled = TIFFIsTiled(handle_) != 0;
  page.auxiliary = (field<std::uint32_t>(handle_, TIFFTAG_SUBFILETYPE) &
                    (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0;
  std::uint16_t count = 0;
  if (const std::uint64_t* offsets = nullptr;
      TIFFGetField(handle_, TIFFTAG_SUBIFD, &count, &offsets) == 1 && offsets != nullptr)
    page.coarser.assign(offsets, offsets + std::min<std::uint16_t>(count, 64));
  page.chunk_width = page.tiled ? field<std::uint32_t>(handle_, TIFFTAG_TILEWIDTH) : page.width;
  page.chunk_height =
      page.tiled ? field<std::uint32_t>(handle_, TIFFTAG_TILELENGTH)
                 : std::min<Index>(field(handle_, TIFFTAG_ROWSPERSTRIP, UINT32_MAX), page.height);
  const auto compression = number(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  page.needs_colour_conversion = number(TIFFTAG_PHOTOMETRIC, 1) == PHOTOMETRIC_YCBCR &&
                                 (compression != COMPRESSION_JPEG || page.planar);
  const auto dtype = sample_type(number(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT), page.bits);
  page.dtype = dtype.value_or(DType::uint8);

  if (std::min({page.height, page.width, page.samples, page.chunk_height, page.chunk_width}) < 1) {
    page.fault = "it has a page without pixels";
  } else if (!dtype || (page.needs_colour_conversion && (page.bits != 8 || page.samples != 3))) {
    page.fault = fmt::format(
        "its samples are complex or of an unusual kind ({} bits); save it with 8, 16, 32 or 64",
        page.bits);
  } else if (field<std::uint32_t>(handle_, TIFFTAG_IMAGEDEPTH, 1) > 1) {
    page.fault = "it uses the ImageDepth extension; save it with one page per slice";
  } else if (TIFFIsCODECConfigured(compression) == 0) {
    page.fault = fmt::format("libtiff cannot decode its compression ({}); save it with another",
                             compression);
  } else {
    locate_pixels(page);
  }
  return page;
}

void TiffFile::locate_pixels(TiffPage& page) {
  const auto compression = field<std::uint16_t>(handle_, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  const Index ratio = page.needs_colour_conversion ? 0 : best_ratio(compression);
  const Index row_bytes =
      divide_up(page.chunk_width * (page.planar ? 1 : page.samples) * page.bits, 8);
  const Index rows_of_chunks = divide_up(page.height, page.chunk_height);
  const Index chunks = checked_product(
      {rows_of_chunks, divide_up(page.width, page.chunk_width), page.planar ? page.samples : 1});
  const auto file_size = static_cast<std::uint64_t>(stream_.file->size());
  const std::uint64_t start = TIFFGetStrileOffset(handle_, 0);
  bool plain = ratio == 1 && !page.tiled && page.bits == size_of(page.dtype).count() * 8 &&
               field<std::uint16_t>(handle_, TIFFTAG_FILLORDER, 1) == FILLORDER_MSB2LSB;
  std::uint64_t next = start;
  if (std::cmp_greater(chunks, file_size))
    page.fault = "it is cut off: its strips or tiles are missing";
  for (std::uint32_t chunk = 0; std::cmp_less(chunk, chunks) && page.fault.empty(); ++chunk) {
    const std::uint64_t offset = TIFFGetStrileOffset(handle_, chunk);
    const std::uint64_t stored = TIFFGetStrileByteCount(handle_, chunk);
    const Index rows_left = page.height - chunk % rows_of_chunks * page.chunk_height;
    const Index size = checked_product(
        {row_bytes, page.tiled ? page.chunk_height : std::min(page.chunk_height, rows_left)});
    const bool left_blank = page.tiled && offset == 0 && stored == 0;
    const std::uint64_t least = ratio == 0 ? 1 : (size - 1) / ratio + 1;
    if (!left_blank &&
        (offset == 0 || offset > file_size || stored > file_size - offset || stored < least)) {
      page.fault =
          "it is cut off: a page has less data than its size calls for. Copy or export it again";
    }
    plain = plain && offset == next;
    next = offset + size;
  }
  check(true);
  if (plain) page.plain_offset = static_cast<Index>(start);
  if (page.needs_colour_conversion) {
    page.planar = page.tiled = false;
    page.chunk_height = page.height;
    page.chunk_width = page.width;
  }
  const Index chunk_size = checked_product(
      {page.chunk_height, page.chunk_width, page.samples, size_of(page.dtype).count()});
  if (!plain && page.fault.empty() && Bytes(chunk_size) > largest_chunk) {
    page.fault = fmt::format("its strips or tiles are larger than the limit of {}",
                             to_string(largest_chunk));
  }
}

void TiffFile::decode(const TiffPage& page, Index sample, Index y, Index x,
                      std::span<std::byte> pixels) {
  stream_.cut_off = false;
  if (directory_ != page.directory) {
    directory_ = 0;
    check(TIFFSetSubDirectory(handle_, page.directory) == 1);
    directory_ = page.directory;
    if (field<std::uint16_t>(handle_, TIFFTAG_COMPRESSION) == COMPRESSION_JPEG &&
        field<std::uint16_t>(handle_, TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR && !page.planar) {
      TIFFSetField(handle_, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    }
  }
  stream_.error.clear();
  const auto row = static_cast<std::uint32_t>(y);
  const auto plane = static_cast<std::uint16_t>(sample);
  Index count = std::ssize(pixels);
  if (page.needs_colour_conversion) {
    Scratch scratch;
    const auto rgba = scratch.bytes(page.height * page.width * 4);
    check(TIFFReadRGBAImageOriented(handle_, page.width, page.height,
                                    reinterpret_cast<std::uint32_t*>(rgba.data()),
                                    field<std::uint16_t>(handle_, TIFFTAG_ORIENTATION, 1), 1) == 1);
    for (Index i = 0; i < count; ++i) pixels[i] = rgba[i / 3 * 4 + i % 3];
  } else if (!page.tiled) {
    count =
        TIFFReadEncodedStrip(handle_, TIFFComputeStrip(handle_, row, plane), pixels.data(), count);
  } else if (const auto tile = TIFFComputeTile(handle_, x, row, 0, plane);
             TIFFGetStrileByteCount(handle_, tile) == 0) {
    std::ranges::fill(pixels, std::byte{});
  } else {
    count = TIFFReadEncodedTile(handle_, tile, pixels.data(), count);
  }
  check(count == std::ssize(pixels) && stream_.error.empty());
}

std::vector<TiffPage> read_tiff_pages(const std::filesystem::path& path, const Monitor& monitor) {
  std::vector<TiffPage> pages;
  naming_errors("read", path, [&] {
    TiffFile file(std::make_shared<const std::filesystem::path>(path));
    file.read_tags();
    pages = file.read_pages(monitor);
  });
  return pages;
}

}  // namespace voxmill::internal::io
