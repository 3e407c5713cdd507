#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/geometry.hpp"
#include "shaders/material.hpp"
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

using OpacityCurve = std::vector<OpacityPoint>;

float opacity_at(const OpacityCurve& curve, float level);

// The same for colours in 3D, as 0xRRGGBB.
struct ColourPoint {
  float level;
  std::uint32_t colour;

  friend bool operator==(const ColourPoint&, const ColourPoint&) = default;
};

using ColourCurve = std::vector<ColourPoint>;

// What gives a channel its curves in 3D.
enum class Preset {
  automatic,
  solid,
  translucent,
  skin,
  fluorescence,
  smoke,
  bone,
  lung,
  soft_tissue,
  vessels,
  ct_skin
};
std::vector<std::string> choice_names(Preset);

struct ChannelLook {
  bool visible = true;
  ColourMap map = ColourMap::gray;
  std::optional<Limits> limits;  // nothing for automatic contrast
  double gamma = 1;
  // The file's own colour, 0xRRGGBB, to which a gray map leads in place of white.
  std::optional<std::uint32_t> tint{};
  // Each value is an object, with a colour of its own and this opacity.
  std::optional<double> labels{};
  bool outlined = false;  // labels, on a slice

  // The rest are for 3D. What is not set follows from the preset and the values.
  Preset preset = Preset::automatic;
  OpacityCurve opacity{};
  ColourCurve colours{};
  std::optional<Material> material{};
  std::optional<double> level{};  // of its surface
  // The channel whose colours it takes. One past the last stands for another layer.
  std::optional<int> coloured_by{};

  Rgba colour(double place, double with_gamma = 1) const;
  Rgba colour_in_3d(double place) const;
  bool is_gray() const { return map == ColourMap::gray && !tint; }
  friend bool operator==(const ChannelLook&, const ChannelLook&) = default;
};

using Looks = std::vector<ChannelLook>;

// What is shown of a volume: its channels, and after those of a vector field its magnitude.
std::vector<std::string> shown_channel_names(const Geometry& geometry);
Looks default_looks(const Geometry& geometry, bool is_difference = false);

}  // namespace voxmill::internal::render
