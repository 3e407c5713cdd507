#include "io/png.hpp"

#include <png.h>

#include <stdexcept>

#include "io/output_file.hpp"
#include "io/unicode.hpp"

namespace voxmill::internal::io {

Picture decode_png(std::string_view bytes) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  if (png_image_begin_read_from_memory(&image, bytes.data(), bytes.size()) != 0) {
    image.format = PNG_FORMAT_RGB;
    Picture picture{image.width, image.height, std::vector<std::uint8_t>(PNG_IMAGE_SIZE(image))};
    if (png_image_finish_read(&image, nullptr, picture.rgb.data(), 0, nullptr) != 0) return picture;
  }
  throw Error("cannot decode a PNG picture: {}", image.message);
}

std::string encode_png(const Picture& picture) {
  if (std::ssize(picture.rgb) != checked_product({picture.width, picture.height, 3})) {
    throw std::logic_error("pixels do not fit the picture's size");
  }
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = static_cast<png_uint_32>(picture.width);
  image.height = static_cast<png_uint_32>(picture.height);
  image.format = picture.alpha.empty() ? PNG_FORMAT_RGB : PNG_FORMAT_RGBA;
  std::vector<std::uint8_t> rgba(4 * picture.alpha.size());
  for (std::size_t i = 0; i < rgba.size(); ++i)
    rgba[i] = i % 4 == 3 ? picture.alpha[i / 4] : picture.rgb[i - i / 4];
  const std::uint8_t* pixels = rgba.empty() ? picture.rgb.data() : rgba.data();
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string encoded(size, '\0');
  if (png_image_write_to_memory(&image, encoded.data(), &size, 0, pixels, 0, nullptr) == 0) {
    throw Error("cannot encode a PNG picture: {}", image.message);
  }
  encoded.resize(size);
  return encoded;
}

std::string data_url_of(const Picture& picture) {
  return "data:image/png;base64," + to_base64(encode_png(picture));
}

void write_png(const std::filesystem::path& path, const Picture& picture,
               const WriteOptions& options) {
  write_text(path, encode_png(picture), options);
}

}  // namespace voxmill::internal::io
