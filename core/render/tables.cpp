#include "render/tables.hpp"

#include <algorithm>

namespace voxmill::internal::render {
namespace {

float bounded(double scale) { return static_cast<float>(std::min(scale, 1e38)); }

// Adds the look's entries, and says which values they span.
Transfer add_transfer(const ChannelLook& look, double strength,
                      std::vector<Transfer::Entry>& entries) {
  Limits levels{HUGE_VAL, -HUGE_VAL};
  const auto include = [&](const auto& curve) {
    for (const auto& point : curve)
      levels = {std::min<double>(levels.low, point.level),
                std::max<double>(levels.high, point.level)};
  };
  include(look.opacity);
  include(look.colours);
  if (look.colours.empty()) include(OpacityCurve{{0, 0}, {1, 0}});
  // The first and the last entry lie beyond the curves, and so have their end values.
  const double pitch = std::max(levels.high - levels.low, 1e-6) / (Transfer::size - 2);
  float total = 0;
  for (int i = 0; i < Transfer::size; ++i) {
    const double level = levels.low + (i - 0.5) * pitch;
    const float opacity =
        look.opacity.empty() ? 0 : opacity_at(look.opacity, static_cast<float>(level));
    const float density =
        -std::log1p(-std::min(opacity * static_cast<float>(strength * strength), 0.9999F));
    entries.push_back({look.colour_in_3d(level), density, total});
    total += density;
  }
  const auto [low, high] = look.limits.value_or(Limits{});
  return {static_cast<float>(std::lerp(low, high, levels.low - pitch)),
          bounded(1 / ((high - low) * pitch)), nullptr};
}

}  // namespace

LookTables::LookTables(Device& device, const Contents& contents) {
  std::vector<Rgba> colours;
  std::vector<Transfer::Entry> entries;
  const std::vector<int> colouring = contents.colourings();
  std::vector<Index> places;
  contents.for_each_channel([&](const Contents::Part& part, const auto&, const ChannelLook& look) {
    const auto [low, high] = look.limits.value_or(Limits{});
    const bool is_used = look.visible || std::ranges::count(colouring, std::ssize(places)) > 0;
    places.push_back(is_used ? std::ssize(colours) / Palette::size : 0);
    palettes_.push_back({static_cast<float>(low), bounded(1 / (high - low)), nullptr});
    transfers_.push_back(is_used ? add_transfer(look, part.blend.opacity, entries) : Transfer());
    for (int i = 0; is_used && i < Palette::size; ++i)
      colours.push_back(look.colour(i / (Palette::size - 1.0), look.gamma));
  });
  colours_ = listed_on(device, colours);
  entries_ = listed_on(device, entries);
  for (std::size_t c = 0; c < places.size(); ++c) {
    palettes_[c].colours = colours_.data() + places[c] * Palette::size;
    transfers_[c].entries = entries_.data() + places[c] * Transfer::size;
  }
}

}  // namespace voxmill::internal::render
