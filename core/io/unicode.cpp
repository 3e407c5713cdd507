#include "io/unicode.hpp"

#include <dcmtk/ofstd/ofstd.h>

#include <cstring>
#include <locale>

namespace voxmill::internal::io {
namespace {

// The facet that every C++20 locale has for this, whatever its own encoding.
const auto& utf16_facet() {
  return std::use_facet<std::codecvt<char16_t, char8_t, std::mbstate_t>>(std::locale::classic());
}

}  // namespace

std::string to_utf8(std::string_view text) { return to_utf8(to_utf16(text)); }

std::string to_utf8(std::u16string_view text) {
  std::u8string bytes(text.size() * 3, u8' ');
  std::mbstate_t state{};
  const char16_t* read = nullptr;
  char8_t* written = bytes.data();
  // Stops at half a surrogate pair.
  utf16_facet().out(state, text.data(), text.data() + text.size(), read, bytes.data(),
                    bytes.data() + bytes.size(), written);
  return {bytes.data(), written};
}

std::string from_utf16_bytes(std::string_view bytes) {
  std::u16string units(bytes.size() / 2, u'\0');
  std::memcpy(units.data(), bytes.data(), 2 * units.size());
  return to_utf8(std::u16string_view(units).substr(0, units.find(u'\0')));
}

std::u16string to_utf16(std::string_view text) {
  const std::u8string bytes(text.begin(), text.end());
  std::u16string units(text.size(), u' ');
  std::mbstate_t state{};
  const char8_t* read = nullptr;
  char16_t* written = units.data();
  const auto result = utf16_facet().in(state, bytes.data(), bytes.data() + bytes.size(), read,
                                       units.data(), units.data() + units.size(), written);
  if (result != std::codecvt_base::ok) return {bytes.begin(), bytes.end()};
  return {units.data(), written};
}

std::string to_base64(std::string_view bytes) {
  OFString text;
  OFStandard::encodeBase64(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
                           text);
  return {text.c_str(), text.size()};
}

}  // namespace voxmill::internal::io
