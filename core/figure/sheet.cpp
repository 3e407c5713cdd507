#include "figure/sheet.hpp"

#include <algorithm>

#include "shaders/canvas.hpp"

namespace voxmill::internal::figure {
namespace {

float brightness_of(Float3 colour) { return inner(colour, {0.3F, 0.59F, 0.11F}); }

// Each pixel takes the most of those within `reach` along one axis.
std::vector<float> spread(const std::vector<float>& cover, Index stride, Index reach) {
  std::vector<float> wider(cover.size());
  for (Index i = 0; i < std::ssize(cover); ++i) {
    for (Index by = -reach; by <= reach && cover[i] > 0; ++by) {
      float& own = wider[i + by * stride];
      own = std::max(own, cover[i] * std::min(1.5F - static_cast<float>(std::abs(by)) / static_cast<float>(reach), 1.0F));
    }
  }
  return wider;
}

}  // namespace

Sheet::Sheet(Index width, Index height, Rgba background)
    : width_(width), height_(height), is_opaque_(background.a == 255), pixels_(width * height, background) {}

void Sheet::blend(Index x, Index y, Rgba colour, float cover) {
  const float part = cover * static_cast<float>(colour.a) / 255;
  if (part <= 0 || x < 0 || y < 0 || x >= width_ || y >= height_) return;
  Rgba& under = pixels_[y * width_ + x];
  const float rest = (1 - part) * static_cast<float>(under.a) / 255;
  under = part >= 1 ? colour
                    : pixel_of((colour_of(colour) * part + colour_of(under) * rest) * (1 / (part + rest)), part + rest);
}

void Sheet::fill(const Area& area, Rgba colour) {
  for (Index y = area.top; y < area.bottom(); ++y) {
    for (Index x = area.left; x < area.right(); ++x) blend(x, y, colour);
  }
}

void Sheet::paste(const Area& area, std::span<const Rgba> pixels) {
  for (Index y = 0; y < area.height; ++y) {
    for (Index x = 0; x < area.width; ++x) blend(area.left + x, area.top + y, pixels[y * area.width + x]);
  }
}

void Sheet::write(const Inscription& line, Index left, Index top, Rgba ink, bool has_halo) {
  const Index reach = std::clamp<Index>(line.height / 16, 1, 12);
  const Index width = line.width + 2 * reach;
  std::vector<float> cover(width * (line.height + 2 * reach));
  for (Index y = 0; y < line.height; ++y)
    std::copy_n(&line.cover[y * line.width], line.width, &cover[(y + reach) * width + reach]);
  const auto lay = [&](const std::vector<float>& all, Rgba colour, float strength) {
    for (Index i = 0; i < std::ssize(all); ++i)
      blend(left - reach + i % width, top - reach + i / width, colour, strength * all[i]);
  };
  if (has_halo) lay(spread(spread(cover, 1, reach), width, reach), brightness_of(colour_of(ink)) > 0.25F ? black_ink : white_ink, 0.45F);
  lay(cover, ink, 1);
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
