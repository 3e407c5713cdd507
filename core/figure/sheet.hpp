#pragma once

#include <span>

#include "figure/lettering.hpp"
#include "io/png.hpp"
#include "shaders/rgba.hpp"

namespace voxmill::internal::figure {

// In pixels.
struct Area {
  Index left = 0;
  Index top = 0;
  Index width = 0;
  Index height = 0;

  Index right() const { return left + width; }
  Index bottom() const { return top + height; }
};

inline constexpr Rgba black_ink{0, 0, 0, 255};
inline constexpr Rgba white_ink{255, 255, 255, 255};

// A picture on the host, on which things are laid over one another. What falls outside is left out.
class Sheet {
 public:
  Sheet(Index width, Index height, Rgba background);

  void blend(Index x, Index y, Rgba colour, float cover = 1);
  void fill(const Area& area, Rgba colour);
  void paste(const Area& area, std::span<const Rgba> pixels);
  void write(const Inscription& line, Index left, Index top, Rgba ink);
  // What is clear counts as white paper.
  bool is_light(const Area& area) const;
  Picture picture() const;

 private:
  Index width_;
  Index height_;
  bool is_opaque_;
  std::vector<Rgba> pixels_;
};

}  // namespace voxmill::internal::figure
