#include "io/names.hpp"

#include <climits>

#include "base/text.hpp"
#include "io/checksum.hpp"
#include "io/unicode.hpp"

namespace voxmill::internal::io {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t hash_length = 17;
// How U+F0000 to U+F0FFF begin in UTF-8.
constexpr std::string_view private_plane = "\xF3\xB0";

bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

}  // namespace

std::string abridged(const std::string& name, std::size_t length) {
  while (length > 0 && continues_character(name[length])) --length;
  return fmt::format("{}~{}", name.substr(0, length), checksum_text(checksum_of(name)));
}

std::string with_room(const std::string& name, std::size_t spare) {
  return name.size() + spare <= NAME_MAX ? name : abridged(name, NAME_MAX - spare - hash_length);
}

fs::path without_slash(const fs::path& path) {
  return path.has_filename() ? path : path.parent_path();
}

fs::path record_beside(const fs::path& output) {
  fs::path path = without_slash(output);
  return path.replace_filename(
      with_room(path.filename(), record_suffix.size()).append(record_suffix));
}

bool is_taken(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }

std::string bytes_as_text(std::string_view bytes) {
  if (to_utf8(bytes) == bytes) return std::string(bytes);
  std::string text;
  for (const unsigned char byte : bytes) {
    if (byte >= 0x80) text.append(private_plane).push_back(static_cast<char>(0x80 | byte >> 6));
    text += static_cast<char>(byte >= 0x80 ? byte & 0xBF : byte);
  }
  return text;
}

std::string text_as_bytes(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    const bool is_byte =
        text.size() >= 4 && text.starts_with(private_plane) && (text[2] & 0xFE) == 0x82;
    bytes += is_byte ? static_cast<char>((text[2] & 3) << 6 | (text[3] & 0x3F)) : text[0];
    text.remove_prefix(is_byte ? 4 : 1);
  }
  return bytes;
}

bool is_url(const std::filesystem::path& path) {
  const std::string start = to_lower(path.native().substr(0, 8));
  return start.starts_with("http://") || start == "https://";
}

std::filesystem::path from_anywhere(const std::filesystem::path& path) {
  return is_url(path) ? path : std::filesystem::absolute(path);
}

}  // namespace voxmill::internal::io
