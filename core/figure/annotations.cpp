#include "figure/annotations.hpp"

#include <algorithm>

#include "shaders/canvas.hpp"

namespace voxmill::internal::figure {
namespace {

// Behind what lies on a picture. It does not show on black.
constexpr Rgba shade{0, 0, 0, 170};

}  // namespace

Index Annotator::write(const std::string& text, double size, double room, Index x, double across,
                       Index top, std::optional<Rgba> colour, bool on_picture) {
  if (text.empty()) return 0;
  const Inscription line = lettering_.set(text, size, room);
  const Index left = x - std::llround(across * static_cast<double>(line.width));
  const bool is_light = sheet_.is_light({left, top, line.width, line.height});
  Rgba ink = is_light ? black_ink : white_ink;
  if (colour) {
    // Yellow would be lost on white, and blue on black.
    const Float3 own = colour_of(*colour);
    const float lift = 0.45F * (1 - own.y);
    ink = pixel_of(is_light ? own * 0.6F : own * (1 - lift) + Float3::all(lift));
  }
  if (on_picture && !is_light)
    sheet_.fill({left - line.height / 6, top, line.width + line.height / 3, line.height}, shade);
  sheet_.write(line, left, top, ink);
  return line.height;
}

void Annotator::title(const Area& area, const std::string& text) {
  write(text, 1.2 * size_, static_cast<double>(area.width - 2 * margin()), area.width / 2, 0.5,
        std::llround(0.3 * size_), {}, false);
}

void Annotator::colour_bar(const Area& area, const ChannelKey& key) {
  const Area bar{area.left + margin(), area.top + margin(),
                 std::max<Index>(area.width - 2 * margin(), 2), std::llround(0.7 * size_)};
  const Index edge = std::max<Index>(std::llround(size_ / 24), 1);
  sheet_.fill({bar.left - edge, bar.top - edge, bar.width + 2 * edge, bar.height + 2 * edge},
              {128, 128, 128, 255});
  for (Index x = 0; x < bar.width; ++x)
    sheet_.fill({bar.left + x, bar.top, 1, bar.height},
                key.colour_at(static_cast<double>(x) / static_cast<double>(bar.width - 1)));
  const auto [low, high] = key.look.limits.value_or(Limits{});
  const auto width = static_cast<double>(bar.width);
  const Index top = bar.bottom() + 2 * edge;
  write(number(low), 0.9 * size_, 0.28 * width, bar.left, 0, top, {}, false);
  write(key.name, 0.9 * size_, 0.42 * width, bar.left + bar.width / 2, 0.5, top, {}, false);
  write(number(high), 0.9 * size_, 0.28 * width, bar.right(), 1, top, {}, false);
}

void Annotator::captions(const Area& panel, const std::string& heading,
                         std::span<const ChannelKey> channels,
                         const std::vector<std::string>& stamps) {
  const bool has_both = !stamps.empty() && (!heading.empty() || !channels.empty());
  const double room = static_cast<double>(panel.width - 2 * margin()) * (has_both ? 0.48 : 1);
  const Index first = panel.top + margin() / 2;
  Index top = first + write(heading, size_, room, panel.left + margin(), 0, first, {}, true);
  for (const ChannelKey& key : channels) {
    const bool has_hue = key.look.tint || key.look.map > ColourMap::diverging;
    top += write(key.name, size_, room, panel.left + margin(), 0, top,
                 has_hue ? std::optional(key.look.colour(1)) : std::nullopt, true);
  }
  top = first;
  for (const std::string& stamp : stamps)
    top += write(stamp, size_, room, panel.right() - margin(), 1, top, {}, true);
}

void Annotator::scale_bar(const Area& panel, const View& view, std::optional<double> length,
                          const std::string& unit) {
  const auto room = static_cast<double>(panel.width);
  const double shown = length.value_or(round_length(0.3 * room * view.pixel));
  if (shown > room * view.pixel) {
    throw UsageError("a scale bar of {} {} is longer than the picture, which is {} {} wide",
                     number(shown), unit, number(room * view.pixel), unit);
  }
  const Index width = std::max<Index>(std::llround(shown / view.pixel), 1);
  const Index height = std::max<Index>(std::llround(size_ / 4), 2);
  const Area bar{std::max(panel.right() - margin() - width, panel.left),
                 panel.bottom() - margin() - height, width, height};
  const std::string text = number(shown) + " " + (shown == 1 && unit == "voxels" ? "voxel" : unit);
  const Inscription line = lettering_.set(text, size_, 0.8 * room);
  const Index both = std::max(width, line.width);
  const Area all{bar.right() - both - height, bar.top - line.height, both + 2 * height,
                 line.height + 2 * height};
  const bool is_light = sheet_.is_light(all);
  if (!is_light) sheet_.fill(all, shade);
  const Rgba ink = is_light ? black_ink : white_ink;
  sheet_.fill({bar.left - (both - width) / 2, bar.top, width, height}, ink);
  sheet_.write(line, bar.right() - (both + line.width) / 2, all.top, ink);
}

void Annotator::outline(const Area& panel, const View& view, const Bounds& box,
                        std::span<const float> depths) {
  const double radius = std::max(size_ / 36, 0.5);
  const Vec3 middle(0, static_cast<double>(panel.height - 1) / 2,
                    static_cast<double>(panel.width - 1) / 2);
  const Vec3 across(0, 1, 1);
  for (const auto& [first, second] : box.edges()) {
    const auto ends = part_in_front(view, first, second);
    if (!ends) continue;
    const Vec3 from = view.projected(ends->first) * (1 / view.pixel) + middle;
    const Vec3 along = view.projected(ends->second) * (1 / view.pixel) + middle - from;
    for (Index i = 0; i < std::ssize(depths); ++i) {
      const Vec3 offset = (Vec3(Point{0, i / panel.width, i % panel.width}) - from) * across;
      const double part =
          std::clamp(dot(offset, along) / std::max(dot(along * across, along), 1e-9), 0.0, 1.0);
      const double cover = radius + 0.5 - length(offset - along * across * part);
      if (cover <= 0) continue;
      const double nearness = (from.z + part * along.z) * view.pixel;
      if (nearness / (1 - nearness * view.convergence) > depths[i] + 3 * view.pixel) continue;
      sheet_.blend(panel.left + i % panel.width, panel.top + i / panel.width, {140, 146, 156, 255},
                   static_cast<float>(std::min(cover, 1.0)));
    }
  }
}

}  // namespace voxmill::internal::figure
