#pragma once

#include "data/label_colour.hpp"
#include "kernels/field.hpp"
#include "shaders/float3.hpp"
#include "shaders/rgba.hpp"

// Where pictures are drawn. Colours that are not bytes run from 0 to 1.

namespace voxmill::internal::shaders {

VOXMILL_SHARED Float3 colour_of(Rgba pixel) {
  return Float3(pixel.r, pixel.g, pixel.b) * (1.0F / 255);
}
VOXMILL_SHARED Rgba pixel_of(Float3 colour, float alpha = 1) {
  const auto byte = [](float part) {
    return static_cast<std::uint8_t>(floorf(255 * saturated(part) + 0.5F));
  };
  return {byte(colour.z), byte(colour.y), byte(colour.x), byte(alpha)};
}
// As it looks on black.
VOXMILL_SHARED Float3 light_of(Rgba pixel) {
  return colour_of(pixel) * (static_cast<float>(pixel.a) / 255);
}
VOXMILL_SHARED Rgba unpacked(std::uint32_t colour) {
  return {static_cast<std::uint8_t>(colour >> 16U), static_cast<std::uint8_t>(colour >> 8U),
          static_cast<std::uint8_t>(colour), 255};
}
VOXMILL_SHARED Float3 colour_of_label(float label) {
  return colour_of(unpacked(label_colour(static_cast<Index>(smaller(fabsf(label), 1e18F)))));
}

// Rows of a picture. Its depth is how far what a pixel shows lies behind the view's centre.
struct Band {
  static constexpr int tile_width = 8;
  static constexpr int tile_height = 4;

  FieldOf<Rgba> colours;
  Field depths;
  Index first_row;
  Index rows;

  Index count() const {
    return round_up(colours.extent.x, tile_width) * round_up(rows, tile_height);
  }
};

// Calls shader(band, pixel) in small tiles, whose rays read the same voxels.
template <class Shader>
struct EachPixel {
  Band band;
  Shader shader;

  static Index voxels() { return 128; }
  VOXMILL_SHARED void operator()(Index number) const {
    constexpr unsigned width = Band::tile_width;
    constexpr unsigned height = Band::tile_height;
    const auto tiles = static_cast<unsigned>(divide_up(band.colours.extent.x, width));
    const auto i = static_cast<unsigned>(number);
    const unsigned tile = i / (width * height);
    const Index x = tile % tiles * width + i % width;
    const Index y = tile / tiles * height + i / width % height;
    if (x < band.colours.extent.x && y < band.rows) shader(band, Point{0, band.first_row + y, x});
  }
};

struct Clear {
  VOXMILL_SHARED void operator()(const Band& band, Point pixel) const {
    band.colours[pixel] = {};
    band.depths[pixel] = INFINITY;
  }
};

}  // namespace voxmill::internal::shaders
