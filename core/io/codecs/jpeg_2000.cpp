#include <openjpeg.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "io/binary.hpp"
#include "io/codecs/chunk_codecs.hpp"
#include "io/codecs/image_codecs.hpp"

namespace voxmill::internal::io {
namespace {

struct Cursor {
  std::span<const std::byte> bytes;
  std::size_t position = 0;
};

OPJ_SIZE_T read_on(void* buffer, OPJ_SIZE_T size, void* user) {
  auto& cursor = *static_cast<Cursor*>(user);
  if (cursor.position >= cursor.bytes.size()) return static_cast<OPJ_SIZE_T>(-1);
  size = std::min(size, cursor.bytes.size() - cursor.position);
  std::memcpy(buffer, &cursor.bytes[cursor.position], size);
  cursor.position += size;
  return size;
}

OPJ_OFF_T skip(OPJ_OFF_T count, void* user) {
  static_cast<Cursor*>(user)->position += count;
  return count;
}

OPJ_BOOL seek(OPJ_OFF_T position, void* user) {
  static_cast<Cursor*>(user)->position = position;
  return OPJ_TRUE;
}

void check(OPJ_BOOL succeeded) {
  if (succeeded == OPJ_FALSE) throw_damaged("its JPEG 2000 cannot be decoded");
}

void check_form(const opj_image_t& image, const PictureForm& form) {
  const auto fits = [&](const opj_image_comp_t& part) {
    return part.h == form.height && part.w == form.width &&
           part.prec <= 8 * size_of(form.dtype).count();
  };
  if (image.numcomps != form.samples || !is_integer(form.dtype) || size_of(form.dtype) > Bytes(4) ||
      !std::ranges::all_of(std::span(image.comps, image.numcomps), fits))
    throw Error("its JPEG 2000 data and its header differ in the size of the image or of a pixel");
}

template <class T>
void interleave(const opj_image_t& image, Index pixels, std::span<std::byte> plain) {
  auto* values = reinterpret_cast<T*>(plain.data());
  for (Index sample = 0; sample < image.numcomps; ++sample) {
    for (Index i = 0; i < pixels; ++i)
      values[i * image.numcomps + sample] = static_cast<T>(image.comps[sample].data[i]);
  }
}

}  // namespace

void decode_jpeg_2000(std::span<const std::byte> stored, const PictureForm& form,
                      std::span<std::byte> plain) {
  Cursor cursor{stored};
  const std::unique_ptr<opj_stream_t, decltype(&opj_stream_destroy)> stream(
      opj_stream_create(1 << 16, OPJ_TRUE), opj_stream_destroy);
  opj_stream_set_user_data(stream.get(), &cursor, nullptr);
  opj_stream_set_user_data_length(stream.get(), stored.size());
  opj_stream_set_read_function(stream.get(), read_on);
  opj_stream_set_skip_function(stream.get(), skip);
  opj_stream_set_seek_function(stream.get(), seek);
  const bool is_bare = as_text(stored).starts_with("\xFF\x4F");
  const std::unique_ptr<opj_codec_t, decltype(&opj_destroy_codec)> codec(
      opj_create_decompress(is_bare ? OPJ_CODEC_J2K : OPJ_CODEC_JP2), opj_destroy_codec);
  opj_dparameters_t settings{};
  opj_set_default_decoder_parameters(&settings);
  check(opj_setup_decoder(codec.get(), &settings));
  opj_image_t* image = nullptr;
  const OPJ_BOOL has_header = opj_read_header(stream.get(), codec.get(), &image);
  const std::unique_ptr<opj_image_t, decltype(&opj_image_destroy)> own_image(image,
                                                                             opj_image_destroy);
  check(has_header);
  check_form(*image, form);
  check(opj_decode(codec.get(), stream.get(), image));
  // A palette changes the components.
  check_form(*image, form);
  constexpr std::array by_size{interleave<std::uint8_t>, interleave<std::uint16_t>,
                               interleave<std::uint32_t>};
  by_size.at(std::countr_zero(size_of(form.dtype).as_size_t()))(*image, form.height * form.width,
                                                                plain);
}

}  // namespace voxmill::internal::io
