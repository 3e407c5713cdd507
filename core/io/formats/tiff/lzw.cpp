// libtiff decodes only what lies in a TIFF, so a strip gets a small one of its own.

#include <tiffio.h>

#include <algorithm>
#include <cstring>

#include "io/codecs/chunk_codecs.hpp"
#include "io/formats/tiff/directory.hpp"
#include "io/formats/tiff/file.hpp"

namespace voxmill::internal::io {
namespace {

struct Header {
  std::string bytes;
  toff_t position = 0;
};

tmsize_t read_on(thandle_t handle, void* data, tmsize_t size) {
  auto& header = *static_cast<Header*>(handle);
  const std::size_t count = header.bytes.copy(
      static_cast<char*>(data), size, std::min<toff_t>(header.position, header.bytes.size()));
  header.position += count;
  return static_cast<tmsize_t>(count);
}

int stay_silent(TIFF*, void*, const char*, const char*, va_list) { return 1; }

}  // namespace

void decode_lzw_strip(std::span<std::byte> stored, const PictureForm& form, Index predictor,
                      std::span<std::byte> plain) {
  Directory tags(false);
  tags.add_number(TIFFTAG_IMAGEWIDTH, TIFF_LONG, form.width);
  tags.add_number(TIFFTAG_IMAGELENGTH, TIFF_LONG, form.height);
  tags.add_number(TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, size_of(form.dtype).count() * 8);
  tags.add_number(TIFFTAG_COMPRESSION, TIFF_SHORT, COMPRESSION_LZW);
  tags.add_number(TIFFTAG_STRIPOFFSETS, TIFF_LONG, 8);
  tags.add_number(TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, form.samples);
  tags.add_number(TIFFTAG_STRIPBYTECOUNTS, TIFF_LONG, std::ssize(stored));
  tags.add_number(TIFFTAG_PREDICTOR, TIFF_SHORT, predictor);
  Header header{Directory::file_header(false, 8) + tags.encode(8, 0)};

  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
      TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), stay_silent, nullptr);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), stay_silent, nullptr);
  const std::unique_ptr<TIFF, decltype(&TIFFClose)> file(
      TIFFClientOpenExt(
          "strip", "rmc", &header, read_on,
          [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; },
          [](thandle_t handle, toff_t offset, int) {
            return static_cast<Header*>(handle)->position = offset;
          },
          [](thandle_t) { return 0; }, [](thandle_t) -> toff_t { return UINT32_MAX; }, nullptr,
          nullptr, options.get()),
      TIFFClose);
  if (!file || TIFFReadFromUserBuffer(file.get(), 0, stored.data(), std::ssize(stored),
                                      plain.data(), std::ssize(plain)) != 1)
    throw_damaged("its LZW cannot be decoded");
}

}  // namespace voxmill::internal::io
