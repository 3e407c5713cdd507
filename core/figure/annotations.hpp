#pragma once

#include "figure/sheet.hpp"
#include "figure/subject.hpp"

namespace voxmill::internal::figure {

// A channel as a legend or a colour bar shows it.
struct ChannelKey {
  std::string name;
  ChannelLook look;
  bool has_3d_colours = false;

  Rgba colour_at(double level) const {
    return has_3d_colours ? look.colour_in_3d(level) : look.colour(level, look.gamma);
  }
};

// Writes and draws on a sheet, in black or white as what lies beneath requires.
class Annotator {
 public:
  Annotator(Sheet& sheet, const Lettering& lettering, double text_size)
      : sheet_(sheet), lettering_(lettering), size_(text_size) {}

  void title(const Area& area, const std::string& text);
  void colour_bar(const Area& area, const ChannelKey& key);
  // Lines in a panel's top left and top right corners. Those of channels have their colours.
  void captions(const Area& panel, const std::string& heading, std::span<const ChannelKey> channels,
                const std::vector<std::string>& stamps);
  // Without a length, it takes a round one. Throws UsageError if it does not fit.
  void scale_bar(const Area& panel, const View& view, std::optional<double> length,
                 const std::string& unit);
  // The edges of a box, where the picture does not hide them.
  void outline(const Area& panel, const View& view, const Bounds& box,
               std::span<const float> depths);

 private:
  // `across` is 0 if x is the text's left end, and 1 if it is its right. Gives its height.
  Index write(const std::string& text, double size, double room, Index x, double across, Index top,
              std::optional<Rgba> colour, bool on_picture);
  Index margin() const { return std::llround(0.6 * size_); }

  Sheet& sheet_;
  const Lettering& lettering_;
  double size_;
};

}  // namespace voxmill::internal::figure
