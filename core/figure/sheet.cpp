#include "figure/sheet.hpp"

#include <algorithm>

#include "shaders/canvas.hpp"

namespace voxmill::internal::figure {
namespace {

float brightness_of(Float3 colour) { return inner(colour, {0.3F, 0.59F, 0.11F}); }

}  // namespace

Sheet::Sheet(Index width, Index height, Rgba background)
    : width_(width),
      height_(height),
      is_opaque_(background.a == 255),
      pixels_(width * height, background) {}

void Sheet::blend(Index x, Index y, Rgba colour, float cover) {
  const float part = cover * static_cast<float>(colour.a) / 255;
  if (part <= 0 || x < 0 || y < 0 || x >= width_ || y >= height_) return;
  Rgba& under = pixels_[y * width_ + x];
  const float rest = (1 - part) * static_cast<float>(under.a) / 255;
  under = part >= 1
              ? colour
              : pixel_of((colour_of(colour) * part + colour_of(under) * rest) * (1 / (part + rest)),
                         part + rest);
}

void Sheet::fill(const Area& area, Rgba colour) {
  for (Index y = area.top; y < area.bottom(); ++y) {
    for (Index x = area.left; x < area.right(); ++x) blend(x, y, colour);
  }
}

void Sheet::paste(const Area& area, std::span<const Rgba> pixels) {
  for (Index y = 0; y < area.height; ++y) {
    for (Index x = 0; x < area.width; ++x)
      blend(area.left + x, area.top + y, pixels[y * area.width + x]);
  }
}

void Sheet::write(const Inscription& line, Index left, Index top, Rgba ink) {
  for (Index i = 0; i < std::ssize(line.cover); ++i)
    blend(left + i % line.width, top + i / line.width, ink, line.cover[i]);
}

bool Sheet::is_light(const Area& area) const {
  double excess = 0;
  for (Index y = std::max<Index>(area.top, 0); y < std::min(area.bottom(), height_); ++y) {
    for (Index x = std::max<Index>(area.left, 0); x < std::min(area.right(), width_); ++x) {
      const Rgba pixel = pixels_[y * width_ + x];
      excess += brightness_of(light_of(pixel)) + 1 - pixel.a / 255.0 - 0.7;
    }
  }
  return excess > 0;
}

Picture Sheet::picture() const {
  Picture picture{width_, height_, std::vector<std::uint8_t>(3 * pixels_.size())};
  picture.alpha.resize(is_opaque_ ? 0 : pixels_.size());
  for (std::size_t i = 0; i < pixels_.size(); ++i) {
    std::ranges::copy(std::array{pixels_[i].r, pixels_[i].g, pixels_[i].b}, &picture.rgb[3 * i]);
    if (!is_opaque_) picture.alpha[i] = pixels_[i].a;
  }
  return picture;
}

}  // namespace voxmill::internal::figure
