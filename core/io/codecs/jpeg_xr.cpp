#include <algorithm>
#include <memory>

#include "io/codecs/chunk_codecs.hpp"
#include "io/codecs/image_codecs.hpp"

// Last, since it defines macros such as min.
#define __ANSI__  // NOLINT(readability-identifier-naming): it asks for
                  // this
#include <JXRGlue.h>
#include <cstring>

namespace voxmill::internal::io {
namespace {

void check_jxr(ERR status) {
  if (status < 0) throw_damaged("its JPEG XR cannot be decoded");
}

struct PixelFormat {
  const PKPixelFormatGUID* name;
  DType dtype;
  Index samples = 1;
  bool starts_with_red = false;
};

constexpr std::array<PixelFormat, 7> pixel_formats{
    {{&GUID_PKPixelFormat8bppGray, DType::uint8},
     {&GUID_PKPixelFormat16bppGray, DType::uint16},
     {&GUID_PKPixelFormat32bppGrayFloat, DType::float32},
     {&GUID_PKPixelFormat24bppBGR, DType::uint8, 3},
     {&GUID_PKPixelFormat24bppRGB, DType::uint8, 3, true},
     {&GUID_PKPixelFormat48bppRGB, DType::uint16, 3, true},
     {&GUID_PKPixelFormat32bppBGRA, DType::uint8, 4}}};

}  // namespace

void decode_jpeg_xr(std::span<std::byte> stored, const PictureForm& form,
                    std::span<std::byte> plain) {
  WMPStream* stream = nullptr;
  check_jxr(CreateWS_Memory(&stream, stored.data(), stored.size()));
  const std::unique_ptr<WMPStream, void (*)(WMPStream*)> own_stream(
      stream, [](WMPStream* one) { one->Close(&one); });
  PKImageDecode* decoder = nullptr;
  check_jxr(PKImageDecode_Create_WMP(&decoder));
  const std::unique_ptr<PKImageDecode, void (*)(PKImageDecode*)> own_decoder(
      decoder, [](PKImageDecode* one) { one->Release(&one); });
  check_jxr(decoder->Initialize(decoder, stream));

  PKRect all{};
  PKPixelFormatGUID name{};
  check_jxr(decoder->GetSize(decoder, &all.Width, &all.Height));
  check_jxr(decoder->GetPixelFormat(decoder, &name));
  const auto* format = std::ranges::find_if(pixel_formats, [&](const PixelFormat& one) {
    return std::memcmp(one.name, &name, sizeof name) == 0;
  });
  if (format == pixel_formats.end() ||
      form != PictureForm{all.Height, all.Width, format->samples, format->dtype})
    throw_damaged("its JPEG XR data and its header differ in the size of the image or of a pixel");
  if (format->samples == 4) decoder->WMP.wmiSCP.uAlphaMode = 2;
  check_jxr(decoder->Copy(decoder, &all, reinterpret_cast<U8*>(plain.data()),
                          static_cast<U32>(form.row_size())));
  const Index element = size_of(form.dtype).count();
  for (Index at = 0; format->starts_with_red && at < form.size(); at += 3 * element)
    std::swap_ranges(&plain[at], &plain[at + element], &plain[at + 2 * element]);
}

}  // namespace voxmill::internal::io
