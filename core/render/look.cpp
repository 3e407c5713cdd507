#include "render/look.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "shaders/canvas.hpp"

namespace voxmill::internal::render {
namespace {

struct Stops {
  std::string name;
  std::vector<std::uint32_t> colours;  // evenly spaced
};

// Viridis, magma and inferno are by Nathaniel Smith, Stefan van der Walt and Eric Firing, and
// cividis is by Jamie Nunez, Christopher Anderton and Ryan Renslow. These are every 15th entry.
const std::vector<Stops>& colour_maps() {
  static const std::vector<Stops> all{
      {"gray", {0x000000, 0xFFFFFF}},
      {"inverted", {0xFFFFFF, 0x000000}},
      {"viridis",
       {0x440154, 0x481769, 0x472A7A, 0x433D84, 0x3D4E8A, 0x355E8D, 0x2E6D8E, 0x297B8E, 0x23898E,
        0x1F978B, 0x21A585, 0x2EB37C, 0x46C06F, 0x65CB5E, 0x89D548, 0xB0DD2F, 0xD8E219, 0xFDE725}},
      {"magma",
       {0x000004, 0x090720, 0x1A1042, 0x311165, 0x4A1079, 0x621980, 0x792282, 0x912B81, 0xAA337D,
        0xC23B75, 0xD9466B, 0xEC5860, 0xF7725C, 0xFC8E64, 0xFEAA74, 0xFEC68A, 0xFDE2A3, 0xFCFDBF}},
      {"inferno",
       {0x000004, 0x0A0722, 0x1E0C45, 0x380962, 0x510E6C, 0x69166E, 0x801F6C, 0x982766, 0xB0315B,
        0xC63D4D, 0xD94D3D, 0xE9612B, 0xF47918, 0xFA9407, 0xFCB014, 0xF8CD37, 0xF2EA69, 0xFCFFA4}},
      {"cividis",
       {0x00224E, 0x002D68, 0x163770, 0x2E416D, 0x3F4C6C, 0x4E566C, 0x5C616E, 0x696B71, 0x767676,
        0x838179, 0x928C78, 0xA09875, 0xAFA471, 0xBFB06B, 0xCFBD62, 0xDFCA57, 0xF0D846, 0xFEE838}},
      // Black in the middle, so that channels can be added.
      {"diverging", {0xB4E1FF, 0x2470D0, 0x000000, 0xC8501E, 0xFFDCA0}},
      {"green", {0x000000, 0x00FF00}},
      {"magenta", {0x000000, 0xFF00FF}},
      {"cyan", {0x000000, 0x00FFFF}},
      {"yellow", {0x000000, 0xFFFF00}},
      {"red", {0x000000, 0xFF0000}},
      {"blue", {0x000000, 0x0000FF}}};
  return all;
}

ColourMap colour_of_channel(const Geometry& geometry, std::size_t channel) {
  using enum ColourMap;
  if (geometry.shape.c == 1) return gray;
  if (!geometry.channel_names.empty()) {
    const std::string name = to_lower(geometry.channel_names.at(channel));
    if (name == "red" || name == "r") return red;
    if (name == "green" || name == "g") return green;
    if (name == "blue" || name == "b") return blue;
  }
  if (geometry.shape.c == 3) return std::array{red, green, blue}.at(channel);
  return std::array{green, magenta, cyan, yellow, red, blue}.at(channel % 6);
}

}  // namespace

std::vector<std::string> choice_names(ColourMap) {
  std::vector<std::string> names;
  for (const Stops& map : colour_maps()) names.push_back(map.name);
  return names;
}

Rgba colour_at(ColourMap map, double level, double gamma) {
  level = std::clamp(level, 0.0, 1.0);
  if (map == ColourMap::diverging) {
    level = 0.5 + std::copysign(std::pow(std::abs(2 * level - 1), gamma), level - 0.5) / 2;
  } else {
    level = std::pow(level, gamma);
  }
  const auto& stops = colour_maps().at(static_cast<std::size_t>(map)).colours;
  const double place = level * static_cast<double>(stops.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(place), stops.size() - 2);
  const auto part = [&](unsigned shift) {
    return static_cast<std::uint8_t>(
        std::lround(std::lerp(stops[below] >> shift & 255U, stops[below + 1] >> shift & 255U,
                              place - static_cast<double>(below))));
  };
  return {part(16), part(8), part(0), 255};
}

std::vector<std::string> shown_channel_names(const Geometry& geometry) {
  if (geometry.vector_field) return {"x", "y", "z", "Magnitude"};
  std::vector<std::string> names = geometry.channel_names;
  names.resize(static_cast<std::size_t>(geometry.shape.c));
  for (std::size_t c = 0; c < names.size(); ++c) {
    if (names[c].empty()) names[c] = "Channel " + std::to_string(c);
  }
  return names;
}

Rgba ChannelLook::colour(double place, double with_gamma) const {
  const Rgba plain = colour_at(map, place, with_gamma);
  if (!tint || map != ColourMap::gray) return plain;
  const auto part = [&](unsigned shift) {
    return static_cast<std::uint8_t>(((*tint >> shift & 255U) * plain.r + 127) / 255);
  };
  return {part(16), part(8), part(0), 255};
}

Rgba ChannelLook::colour_in_3d(double place) const {
  if (colours.empty()) {
    const bool is_one_hue = map == ColourMap::gray || map > ColourMap::diverging;
    // Opacity already hides the low levels, and what is left of them should not be black.
    const double floor = map == ColourMap::diverging ? 0 : 0.3;
    const Float3 plain = colour_of(
        colour(std::lerp(is_one_hue ? 0.8 : floor, 1.0, std::clamp(place, 0.0, 1.0)), gamma));
    // A pure hue would lose all relief in one primary.
    return pixel_of(is_one_hue
                        ? plain * 0.72F + Float3::all(0.28F * std::max({plain.z, plain.y, plain.x}))
                        : plain);
  }
  const auto above = std::ranges::upper_bound(colours, place, {}, &ColourPoint::level);
  if (above == colours.begin()) return unpacked(above->colour);
  const ColourPoint below = *(above - 1);
  if (above == colours.end()) return unpacked(below.colour);
  const auto part = static_cast<float>((place - below.level) / (above->level - below.level));
  return pixel_of(colour_of(unpacked(below.colour)) * (1 - part) +
                  colour_of(unpacked(above->colour)) * part);
}

Looks default_looks(const Geometry& geometry, bool is_difference) {
  if (geometry.vector_field) {
    const ChannelLook component{.visible = false, .map = ColourMap::diverging};
    return {component, component, component, {.map = ColourMap::viridis}};
  }
  Looks looks(static_cast<std::size_t>(geometry.shape.c));
  constexpr std::uint32_t white = 0xFFFFFF;
  const auto& channels = geometry.acquisition.channels;
  // One colour for several channels is only some program's default.
  const bool has_own_colours =
      !is_difference && !channels.empty() &&
      (channels.size() == 1 ||
       std::ranges::count(channels, channels[0].colour, &Acquisition::Channel::colour) <
           std::ssize(channels));
  for (std::size_t c = 0; c < looks.size(); ++c) {
    looks[c].map = is_difference ? ColourMap::diverging : colour_of_channel(geometry, c);
    if (const auto own = channels.empty() ? std::nullopt : channels.at(c).colour;
        own && has_own_colours) {
      looks[c].map = ColourMap::gray;
      if (*own != white) looks[c].tint = own;
    }
    if (geometry.labels && !is_difference) looks[c].labels = 1;
    looks[c].visible = c < (is_difference ? 1U : 4U);
  }
  return looks;
}

float opacity_at(const OpacityCurve& curve, float level) {
  const auto above = std::ranges::upper_bound(curve, level, {}, &OpacityPoint::level);
  if (above == curve.begin()) return above->opacity;
  const OpacityPoint below = *(above - 1);
  if (above == curve.end()) return below.opacity;
  return std::lerp(below.opacity, above->opacity,
                   (level - below.level) / (above->level - below.level));
}

}  // namespace voxmill::internal::render
