#include <algorithm>

#include "figure/scene_flags.hpp"
#include "render/presets.hpp"

namespace voxmill::internal::figure {
namespace {

std::uint32_t colour_in(std::string_view flag, std::string_view text) {
  if (const auto colour = parse_colour(trim(text))) return *colour;
  throw UsageError("--{} takes colours such as #FF8000, not '{}'", flag, text);
}

// "100:a,400:b" as points whose second members come from parse("a") and parse("b").
template <class Curve, class Parse>
Curve curve_in(std::string_view flag, const std::string& text, const Limits& limits,
               const Parse& parse) {
  Curve curve;
  for (const std::string_view point : split(text, ',')) {
    const auto halves = split(point, ':');
    const auto value = halves.size() == 2 ? parse_real(halves[0]) : std::nullopt;
    const double level = (value.value_or(NAN) - limits.low) / (limits.high - limits.low);
    if (!(std::abs(level) < 1e6) || (!curve.empty() && level < curve.back().level))
      throw UsageError(
          "--{} must list VALUE:SETTING with rising values and commas between, and '{}' does not "
          "fit",
          flag, point);
    curve.push_back({static_cast<float>(level), parse(halves[1])});
  }
  return curve;
}

void set_curves(ChannelLook& look, const LookFlags& flags, const Limits& limits) {
  if (flags.color_curve) {
    look.colours =
        curve_in<ColourCurve>("color-curve", *flags.color_curve, limits,
                              [](std::string_view text) { return colour_in("color-curve", text); });
  }
  if (!flags.opacity_curve) return;
  look.opacity = curve_in<OpacityCurve>(
      "opacity-curve", *flags.opacity_curve, limits, [](std::string_view text) {
        const double opacity = parse_real(text).value_or(NAN);
        if (!(opacity >= 0 && opacity <= 1))
          throw UsageError("--opacity-curve takes opacities from 0 to 1, not '{}'", text);
        return static_cast<float>(opacity);
      });
}

// The channels that are shown, in the order in which they were named.
std::vector<Index> show_channels(Looks& looks, const Geometry& geometry, const LookFlags& flags) {
  std::vector<Index> shown;
  if (flags.channel) shown = {*flags.channel};
  if (flags.channels) shown = flags.channels->channels_of(geometry);
  const bool are_named = !shown.empty();
  for (Index c = 0; c < std::ssize(looks); ++c) {
    if (are_named) looks[c].visible = std::ranges::count(shown, c) > 0;
    if (!are_named && looks[c].visible) shown.push_back(c);
  }
  return shown;
}

void warn_if_no_ct(Preset preset, const Histogram& histogram, Monitor& monitor) {
  if (!window_of(preset) || histogram.range.low <= -200) return;
  monitor.warning(fmt::format(
      "--preset {} is for CT in Hounsfield units, where air is -1000, but no value is below {}",
      choice_names(preset).at(static_cast<std::size_t>(preset)), histogram.range.low));
}

double level_in(const Layer& layer, Index channel, const Contour& contour, Monitor& monitor) {
  const Summary& values = layer.channels[channel].summary;
  const double level = contour.in_sigmas
                           ? values.at_sigmas(contour.value, layer.geometry.shape.extent().count())
                           : contour.value;
  if (level > values.max)
    monitor.warning(
        fmt::format("no value reaches the level {:.6g}; the highest is {:.6g}", level, values.max));
  return level;
}

Looks looks_for(Device& device, const Layer& layer, const LookFlags& flags, Monitor& monitor) {
  const Geometry& geometry = layer.geometry;
  const std::vector<Histogram> histograms = histograms_of(device, layer);
  Looks looks = default_looks(geometry);
  const std::vector<Index> shown = show_channels(looks, geometry, flags);
  PerChannel<std::uint32_t> tints;
  for (const std::string_view text :
       flags.color ? split(*flags.color, ',') : std::vector<std::string_view>())
    tints.values.push_back(colour_in("color", text));
  // Values that the user has given a meaning to are no labels.
  const bool shows_values =
      flags.low || flags.high || flags.colormap || flags.level || flags.preset || flags.color;
  for (Index place = 0; place < std::ssize(shown); ++place) {
    const Index c = shown[place];
    // A list is for the channels that are shown, or else for all.
    const auto own = [&](std::string_view flag, const auto& list) {
      if (std::ssize(list.values) == std::ssize(shown)) return list.of(place);
      list.check(flag, geometry.vector_field ? 1 : geometry.shape.c);
      return list.of(c);
    };
    ChannelLook& look = looks[c];
    if (shows_values) look.labels.reset();
    look.outlined = flags.label_outlines;
    if (look.labels) look.labels = flags.label_opacity.value_or(1);
    if (flags.channel || flags.colormap) look.tint.reset();
    if ((flags.channel && !geometry.vector_field) || tints) look.map = ColourMap::gray;
    look.map = own("colormap", flags.colormap).value_or(look.map);
    if (tints) look.tint = own("color", tints);
    look.gamma = own("gamma", flags.gamma).value_or(1);
    look.preset = own("preset", flags.preset).value_or(Preset::automatic);
    warn_if_no_ct(look.preset, histograms[c], monitor);
    const Limits usual = window_of(look.preset).value_or(limits_of(look, histograms[c]));
    const Limits limits{own("low", flags.low).value_or(usual.low),
                        own("high", flags.high).value_or(usual.high)};
    if (limits.low >= limits.high)
      throw UsageError("--low, {}, must be below --high, {}", limits.low, limits.high);
    look.limits = limits;
    set_curves(look, flags, limits);
    if (const auto level = own("level", flags.level))
      look.level = level_in(layer, c, *level, monitor);
  }
  return resolved(looks, histograms, geometry);
}

Looks colouring_looks(Device& device, const Layer& layer, const LookFlags& flags) {
  if (layer.geometry.shape.c != 1)
    throw UsageError(
        "--color-by takes one channel, and this volume has {}. Choose it first, with select",
        layer.geometry.shape.c);
  const std::vector<Histogram> histograms = histograms_of(device, layer);
  ChannelLook look{.visible = false, .map = flags.color_by_map};
  const Limits usual = limits_of(look, histograms[0]);
  const Limits limits{flags.color_by_low.value_or(usual.low),
                      flags.color_by_high.value_or(usual.high)};
  if (limits.low >= limits.high)
    throw UsageError("--color-by-low, {}, must be below --color-by-high, {}", limits.low,
                     limits.high);
  look.limits = limits;
  return resolved(Looks{look}, histograms, layer.geometry);
}

void require_overlap(std::string_view flag, const Moment& moment, const Layer& other,
                     Monitor& monitor) {
  if (!bounds_in(moment.frame, other.geometry).meets(bounds_of(moment.frame)))
    throw Error(
        "--{} lies wholly apart from the volume in the world. Align them first, with register or "
        "resample",
        flag);
  if (other.geometry.shape.extent() == moment.frame.shape.extent())
    warn_if_misaligned(moment.frame, other.geometry, monitor);
}

}  // namespace

void require_below(std::string_view flag, Index value, Index count, const Shape& shape) {
  if (value < count) return;
  throw UsageError("--{} counts from 0, and {} is past the end: the volume is {}", flag, value,
                   to_string(shape));
}

std::vector<VolumeArgument> LookFlags::others() const {
  std::vector<VolumeArgument> all{color_by, overlay};
  std::erase(all, nullptr);
  return all;
}

void set_looks(Subject& subject, Device& device, const Moment& moment, const LookFlags& flags,
               bool in_3d, Monitor& monitor) {
  if (flags.channel && flags.channels) throw UsageError("give --channel or --channels, not both");
  if (flags.color && flags.colormap) throw UsageError("give --color or --colormap, not both");
  require_below("channel", flags.channel.value_or(0), moment.frame.shape.c, moment.frame.shape);
  subject.after = looks_for(device, *moment.after, flags, monitor);
  if (moment.before) {
    const bool is_alike = moment.before->channels.size() == moment.after->channels.size();
    Monitor silent;
    subject.before = looks_for(device, *moment.before, is_alike ? flags : LookFlags(), silent);
  }
  if (flags.color_by) {
    require_overlap("color-by", moment, *moment.others.front(), monitor);
    subject.others.push_back({colouring_looks(device, *moment.others.front(), flags)});
    subject.colouring = 0;
    for (Looks* looks : {&subject.after, &subject.before}) {
      for (ChannelLook& look : *looks) look.coloured_by = static_cast<int>(looks->size());
    }
  }
  if (flags.overlay) {
    const Layer& labels = *moment.others.back();
    require_overlap("overlay", moment, labels, monitor);
    const Looks looks(labels.channels.size(),
                      {.labels = flags.label_opacity.value_or(in_3d ? 1 : 0.4),
                       .outlined = flags.label_outlines});
    subject.others.push_back({resolved(looks, histograms_of(device, labels), labels.geometry)});
  }
}

}  // namespace voxmill::internal::figure
