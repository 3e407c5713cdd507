#include "figure/lettering.hpp"

#include <ft2build.h>
#include FT_FREETYPE_H

#include <algorithm>
#include <cmath>

#include "base/embed.hpp"
#include "base/error.hpp"
#include "io/unicode.hpp"

VOXMILL_EMBED(voxmill_font, VOXMILL_FONT);

namespace voxmill::internal::figure {

std::string_view regular_font() {
  return {voxmill_font, static_cast<std::size_t>(voxmill_font_size)};
}

std::string number(double value) {
  if (std::isnan(value)) return "NaN";
  const double size = std::abs(value);
  if (size >= 1000 && size < 1e9) return fmt::format("{:.0f}", value);
  return fmt::format("{:.4g}", value + 0.0);
}

std::string unit_symbol(const std::string& unit) {
  if (unit == "um") return "µm";
  if (unit == "angstrom") return "Å";
  return unit.empty() ? "voxels" : unit;
}

double round_length(double most) {
  const double decade = std::pow(10, std::floor(std::log10(most)));
  if (5 * decade <= most) return 5 * decade;
  return 2 * decade <= most ? 2 * decade : decade;
}

struct Lettering::Font {
  // It owns the face.
  std::unique_ptr<FT_LibraryRec_, decltype(&FT_Done_FreeType)> library{nullptr, FT_Done_FreeType};
  FT_Face face = nullptr;
};

Lettering::Lettering() : font_(std::make_unique<Font>()) {
  FT_Library library = nullptr;
  if (FT_Init_FreeType(&library) != 0) throw OutOfMemory("cannot start FreeType");
  font_->library.reset(library);
  if (FT_New_Memory_Face(library, reinterpret_cast<const FT_Byte*>(voxmill_font), voxmill_font_size,
                         0, &font_->face) != 0)
    throw OutOfMemory("cannot load the font");
}

Lettering::~Lettering() = default;

Inscription Lettering::set(std::string_view text, double size, double room) const {
  FT_Face face = font_->face;
  std::u16string letters = to_utf16(text.substr(0, 1000));
  std::ranges::replace_if(letters, [](char16_t letter) { return letter < u' '; }, u' ');
  double ems = 0;
  for (const char16_t letter : letters) {
    if (FT_Load_Char(face, letter, FT_LOAD_NO_SCALE) == 0)
      ems += static_cast<double>(face->glyph->advance.x) / face->units_per_EM;
  }
  size = std::max(std::min(size, room / ems), 2.0);
  Inscription line{std::llround(std::ceil(ems * size)) + 1, std::llround(size * 4 / 3), {}};
  line.cover.resize(line.width * line.height);

  // FreeType counts in 64ths of a pixel.
  FT_Set_Char_Size(face, 0, std::lround(64 * size), 72, 72);
  double pen = 0;
  for (const char16_t letter : letters) {
    FT_Vector shift{std::lround(64 * pen), 0};
    FT_Set_Transform(face, nullptr, &shift);
    if (FT_Load_Char(face, letter, FT_LOAD_RENDER | FT_LOAD_TARGET_LIGHT) != 0) continue;
    const FT_GlyphSlotRec& glyph = *face->glyph;
    pen += static_cast<double>(glyph.linearHoriAdvance) / 65536;
    for (Index i = 0; i < Index{glyph.bitmap.rows} * glyph.bitmap.width; ++i) {
      const Index row = i / glyph.bitmap.width;
      const Index column = i % glyph.bitmap.width;
      const Index x = glyph.bitmap_left + column;
      const Index y = std::llround(size) - glyph.bitmap_top + row;
      if (x < 0 || x >= line.width || y < 0 || y >= line.height) continue;
      float& cover = line.cover[y * line.width + x];
      cover = std::min(
          cover + static_cast<float>(glyph.bitmap.buffer[row * glyph.bitmap.pitch + column]) / 255,
          1.0F);
    }
  }
  FT_Set_Transform(face, nullptr, nullptr);
  return line;
}

}  // namespace voxmill::internal::figure
