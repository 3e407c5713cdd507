#include "io/png.hpp"

#include <dcmtk/ofstd/ofstd.h>
#include <png.h>

#include <stdexcept>

#include "io/output_file.hpp"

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

namespace {

std::string encode_png(const Picture& picture) {
  if (std::ssize(picture.rgb) != checked_product({picture.width, picture.height, 3})) {
    throw std::logic_error("pixels do not fit the picture's size");
  }
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = static_cast<png_uint_32>(picture.width);
  image.height = static_cast<png_uint_32>(picture.height);
  image.format = PNG_FORMAT_RGB;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string encoded(size, '\0');
  if (png_image_write_to_memory(&image, encoded.data(), &size, 0, picture.rgb.data(), 0, nullptr) ==
      0) {
    throw Error("cannot encode a PNG picture: {}", image.message);
  }
  encoded.resize(size);
  return encoded;
}

}  // namespace

std::string data_url_of(const Picture& picture) {
  const std::string bytes = encode_png(picture);
  OFString text;
  OFStandard::encodeBase64(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
                           text);
  return fmt::format("data:image/png;base64,{}", text.c_str());
}

void write_png(const std::filesystem::path& path, const Picture& picture,
               const WriteOptions& options) {
  write_text(path, encode_png(picture), options);
}

}  // namespace voxmill::internal::io
