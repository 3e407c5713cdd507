#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "io/io.hpp"

namespace voxmill::internal::io {

// 8-bit RGB, top row first.
struct Picture {
  Index width = 0;
  Index height = 0;
  std::vector<std::uint8_t> rgb;
  std::vector<std::uint8_t> alpha{};  // empty if it is opaque
};

Picture decode_png(std::string_view bytes);
std::string encode_png(const Picture& picture);
// For a web page that holds its own pictures.
std::string data_url_of(const Picture& picture);
void write_png(const std::filesystem::path& path, const Picture& picture,
               const WriteOptions& options);

}  // namespace voxmill::internal::io
