#include "render/presets.hpp"

#include <algorithm>

namespace voxmill::internal::render {
namespace {

// An opacity is that of a layer a 300th as thick as the volume is across.
struct Curves {
  std::string name;
  // With a window, the places on the curves are in Hounsfield units. Otherwise 0 is the threshold
  // between the background and the objects, and -1 and 1 are the limits.
  std::optional<Limits> window;
  OpacityCurve opacity;
  ColourCurve colours;  // for a gray channel
  Material material;
};

const std::vector<Curves>& presets() {
  static const std::vector<Curves> all{
      {"automatic"},
      {"solid",
       {},
       {{-0.02F, 0}, {0.12F, 0.8F}, {1, 0.95F}},
       {{0, 0x7FAEDC}, {0.5F, 0xA3C6E8}, {1, 0xC6DDF3}},
       {.gloss = 0.45F}},
      {"translucent",
       {},
       {{-0.04F, 0}, {0.2F, 0.25F}, {1, 0.6F}},
       {{0, 0x7FAEDC}, {1, 0xF4F1E8}},
       {}},
      {"skin",
       {},
       {{-0.7F, 0}, {-0.35F, 0.9F}, {1, 0.95F}},
       {{-0.7F, 0xE3B296}, {0.3F, 0xEDC3A6}, {1, 0xFBEBDC}},
       {.gloss = 0.25F, .hides_steps = true}},
      {"fluorescence",
       {},
       {{-0.2F, 0}, {0.1F, 0.012F}, {0.4F, 0.06F}, {0.7F, 0.3F}, {1, 0.7F}},
       {{-0.2F, 0x2F68C8}, {0.3F, 0x45B8E8}, {0.7F, 0xCFF4F6}, {1, 0xFFFFFF}},
       {.relief = 0.7F, .gloss = 0.15F, .glow = 0.3F}},
      {"smoke",
       {},
       {{-0.96F, 0}, {0, 0.07F}, {1, 0.25F}},
       {{-1, 0xC3CEDC}, {1, 0xFFFFFF}},
       {.relief = 0, .gloss = 0}},
      {"bone",
       Limits{-500, 1300},
       {{140, 0}, {280, 0.65F}, {900, 0.95F}},
       {{140, 0xD2A27A}, {280, 0xF0E0C6}, {900, 0xFFFBF0}},
       {.gloss = 0.35F}},
      // What is denser than lung is left out, or the chest would hide it.
      {"lung",
       Limits{-1350, 150},
       {{-930, 0}, {-850, 0.016F}, {-700, 0.042F}, {-560, 0.09F}, {-480, 0}},
       {{-930, 0x6D9BE0}, {-780, 0x9DB9EA}, {-650, 0xEFB4B4}, {-520, 0xF08070}},
       {.relief = 0.5F, .gloss = 0.05F, .glow = 0.45F}},
      {"soft-tissue",
       Limits{-150, 250},
       {{-30, 0}, {40, 0.55F}, {300, 0.9F}},
       {{-30, 0x9C3A2C}, {60, 0xC9604A}, {150, 0xE39C78}, {280, 0xF7EBD5}},
       {.gloss = 0.3F}},
      {"vessels",
       Limits{0, 600},
       {{100, 0}, {220, 0.5F}, {600, 0.9F}},
       {{100, 0x9E1F17}, {250, 0xDE5B3C}, {420, 0xF0C49A}, {700, 0xFFFBF0}},
       {.gloss = 0.45F}},
      {"ct-skin",
       Limits{-1000, 400},
       {{-600, 0}, {-300, 0.9F}},
       {{-600, 0xDDA88B}, {-200, 0xEDC3A6}},
       {.gloss = 0.25F, .hides_steps = true}}};
  return all;
}

const Curves& curves_of(Preset preset) { return presets().at(static_cast<std::size_t>(preset)); }

Preset preset_for(const ChannelLook& look, const Geometry& geometry, const Histogram& histogram) {
  if (geometry.vector_field) return Preset::smoke;
  if (geometry.shape.c == 1 && may_be_hounsfield(histogram))
    return histogram.range.high > 400 ? Preset::bone : Preset::ct_skin;
  if (geometry.shape.c == 1 && geometry.unit == "mm") return Preset::skin;
  const bool is_from_microscope = geometry.acquisition != Acquisition{} || geometry.unit == "um";
  if (is_from_microscope || geometry.shape.c > 1) return Preset::fluorescence;
  // A solid would show only the colour of its threshold.
  return look.is_gray() ? Preset::solid : Preset::translucent;
}

}  // namespace

std::vector<std::string> choice_names(Preset) {
  std::vector<std::string> names;
  for (const Curves& curves : presets()) names.push_back(curves.name);
  return names;
}

std::optional<Limits> window_of(Preset preset) { return curves_of(preset).window; }

bool may_be_hounsfield(const Histogram& histogram) {
  // Air is at -1000, and scanners pad with down to -3024. A signed signal has its bulk near 0.
  const auto [low, high] = histogram.range;
  return low < -900 && low > -3100 && high > -200 && histogram.threshold < -200 && high < 1e5;
}

ChannelLook resolved(ChannelLook look, const Histogram& histogram, const Geometry& geometry) {
  const Limits limits = limits_of(look, histogram);
  const auto level_of = [&](double value) {
    return static_cast<float>((value - limits.low) / (limits.high - limits.low));
  };
  look.limits = limits;
  if (look.map == ColourMap::diverging && look.preset == Preset::automatic) {
    if (look.opacity.empty()) look.opacity = {{0, 0.8F}, {0.35F, 0}, {0.65F, 0}, {1, 0.8F}};
    look.level = look.level.value_or(std::lerp(limits.low, limits.high, 0.7));
    look.preset = Preset::solid;
  }
  if (look.preset == Preset::automatic) look.preset = preset_for(look, geometry, histogram);

  const Curves& curves = curves_of(look.preset);
  const float threshold = std::clamp(level_of(histogram.threshold), 0.05F, 0.75F);
  const auto placed = [&](auto curve) {
    for (auto& point : curve) {
      const float room = point.level < 0 ? threshold : 1 - threshold;
      point.level = curves.window ? level_of(point.level) : threshold + point.level * room;
    }
    return curve;
  };
  if (look.opacity.empty()) look.opacity = placed(curves.opacity);
  if (look.colours.empty() && look.is_gray()) look.colours = placed(curves.colours);
  look.material = look.material.value_or(look.labels ? Material() : curves.material);
  if (!look.level) {
    look.level = curves.window ? (curves.opacity[0].level + curves.opacity[1].level) / 2
                               : std::lerp(limits.low, histogram.threshold,
                                           look.preset == Preset::skin ? 0.5 : 1.0);
  }
  return look;
}

Looks resolved(Looks looks, const std::vector<Histogram>& histograms, const Geometry& geometry) {
  for (std::size_t c = 0; c < looks.size(); ++c)
    looks[c] = resolved(looks[c], histograms.at(c), geometry);
  return looks;
}

}  // namespace voxmill::internal::render
