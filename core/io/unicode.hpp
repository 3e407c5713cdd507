#pragma once

#include <string>
#include <string_view>

namespace voxmill::internal::io {

// Text from a file, as valid UTF-8. What is not UTF-8 already is taken for Latin-1.
std::string to_utf8(std::string_view text);
std::string to_utf8(std::u16string_view text);
// Little-endian, up to the first zero.
std::string from_utf16_bytes(std::string_view bytes);
std::u16string to_utf16(std::string_view text);
std::string to_base64(std::string_view bytes);

}  // namespace voxmill::internal::io
