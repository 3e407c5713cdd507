#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/geometry.hpp"
#include "shaders/rgba.hpp"

// How values become colours.

namespace voxmill::internal::render {

enum class ColourMap {
  gray,
  inverted,
  viridis,
  magma,
  inferno,
  cividis,
  diverging,
  green,
  magenta,
  cyan,
  yellow,
  red,
  blue
};
std::vector<std::string> choice_names(ColourMap);

// `level` runs from 0 to 1.
Rgba colour_at(ColourMap map, double level, double gamma = 1);

struct Limits {
  double low = 0;
  double high = 1;

  friend bool operator==(const Limits&, const Limits&) = default;
};

// A corner of the curve that gives the opacity of each level between the limits.
struct OpacityPoint {
  float level;
  float opacity;

  friend bool operator==(const OpacityPoint&, const OpacityPoint&) = default;
};

using TransferFunction = std::vector<OpacityPoint>;

float opacity_at(const TransferFunction& curve, float level);

struct ChannelLook {
  bool visible = true;
  ColourMap map = ColourMap::gray;
  std::optional<Limits> limits;  // nothing for automatic contrast
  double gamma = 1;
  TransferFunction opacity{};  // for shading; empty for an automatic one
  // The file's own colour, 0xRRGGBB, to which a gray map leads in place of white.
  std::optional<std::uint32_t> tint{};

  Rgba colour(double level, double with_gamma = 1) const;
  friend bool operator==(const ChannelLook&, const ChannelLook&) = default;
};

using Looks = std::vector<ChannelLook>;

// What is shown of a volume: its channels, and after those of a vector field its magnitude.
std::vector<std::string> shown_channel_names(const Geometry& geometry);
Looks default_looks(const Geometry& geometry, bool is_difference = false);

}  // namespace voxmill::internal::render
