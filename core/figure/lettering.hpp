#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/index.hpp"

namespace voxmill::internal::figure {

// IBM Plex Sans, under the SIL Open Font License, as a TrueType file.
std::string_view regular_font();

// Four significant digits, or all of an integer's.
std::string number(double value);
// "um" as µm, and so on; "voxels" for no unit.
std::string unit_symbol(const std::string& unit);
// The largest of 1, 2 and 5 times a power of ten that is at most this.
double round_length(double most);

// One line of text, as how much of each pixel it covers.
struct Inscription {
  Index width = 0;
  Index height = 0;
  std::vector<float> cover;
};

// Sets text from its outlines, so it is sharp at any size.
class Lettering {
 public:
  Lettering();
  Lettering(const Lettering&) = delete;
  Lettering& operator=(const Lettering&) = delete;
  ~Lettering();

  // `size` is in pixels, and the line a third higher. A text wider than `room` is set smaller.
  Inscription set(std::string_view text, double size, double room) const;

 private:
  struct Font;

  std::unique_ptr<Font> font_;
};

}  // namespace voxmill::internal::figure
