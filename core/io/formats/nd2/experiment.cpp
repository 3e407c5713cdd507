#include "io/formats/nd2/experiment.hpp"

#include <algorithm>
#include <cmath>

#include "io/calibration.hpp"
#include "io/formats/foreign.hpp"

namespace voxmill::internal::io {
namespace {

enum LoopType : std::uint8_t {
  time_loop = 1,
  stage_loop = 2,
  z_loop = 4,
  spectral_loop = 6,
  custom_loop = 7,
  phased_time_loop = 8
};

double real(const Nd2Setting& setting) { return setting.number.value_or(0); }

// What was measured counts before what was asked for.
double period_of(const Nd2Setting& loop) {
  return to_digits(
      (real(loop["dAvgPeriodDiff"]) > 0 ? real(loop["dAvgPeriodDiff"]) : real(loop["dPeriod"])) /
          1000,
      7);
}

Nd2Loop time_in_phases(const Nd2Setting& settings) {
  Nd2Loop loop{'t'};
  const auto& phases = settings["pPeriod"].members;
  for (std::size_t i = 0; i < phases.size(); ++i) {
    const Index count = std::min<Index>(phases[i]["uiCount"].count(), UINT32_MAX);
    if (!settings["pPeriodValid"].is_set(i) || count == 0) continue;
    loop.step = loop.count == 0 ? std::optional(period_of(phases[i])) : std::nullopt;
    loop.count += count;
  }
  return loop;
}

Nd2Loop stage_positions(const Nd2Setting& settings, const Nd2Setting& valid) {
  Nd2Loop loop;
  const auto& points = settings["Points"].members;
  const double relative = real(settings["bRelativeXY"]);
  for (std::size_t i = 0; i < std::max(points.size(), settings["dPosX"].members.size()); ++i) {
    // Version 2 has a list for each coordinate.
    const auto field = [&](const char* key) -> const Nd2Setting& {
      return i < points.size() ? points[i][key] : settings[key].at(i);
    };
    if (!valid.is_set(i)) continue;
    loop.positions.push_back({field("dPosName").text + field("pPosName").text,
                              {real(field("dPosX")) + relative * real(settings["dReferenceX"]),
                               real(field("dPosY")) + relative * real(settings["dReferenceY"]),
                               real(settings["bUseZ"]) != 0 ? real(field("dPosZ")) : NAN}});
  }
  loop.count = std::ssize(loop.positions);
  return loop;
}

const Nd2Setting& settings_of(const Nd2Setting& level) {
  const Nd2Setting& own = level["uLoopPars"];
  return own.members.size() == 1 && !own.at(0).members.empty() && own.at(0).name != "Points"
             ? own.at(0)
             : own;
}

Nd2Loop loop_of(const Nd2Setting& level) {
  const Nd2Setting& settings = settings_of(level);
  const Index count = settings["uiCount"].count();
  const Index type = settings.members.empty() ? 0 : level["eType"].count();
  switch (type) {
    case 0:
    // Channels lie within a frame.
    case spectral_loop:
      return {};
    case time_loop:
      return {'t', count, period_of(settings)};
    case phased_time_loop:
      return time_in_phases(settings);
    case stage_loop:
      return stage_positions(settings, level["pItemValid"]);
    case custom_loop:
      return {'s', count};
    case z_loop: {
      const double span = real(settings["dZHigh"]) - real(settings["dZLow"]);
      const double step = real(settings["dZStep"]);
      return {
          'z', count,
          std::abs(step != 0 ? step : span / static_cast<double>(std::max<Index>(count - 1, 1)))};
    }
    default:
      refuse_variant(fmt::format("ND2 with a loop of the type {}", type));
  }
}

// The wavelength at which it is highest.
std::optional<double> peak_of(const Nd2Setting& spectrum) {
  const auto& points = spectrum["pPoint"].members;
  const auto highest = std::ranges::max_element(
      points, {}, [](const Nd2Setting& point) { return real(point["dTValue"]); });
  if (highest == points.end() || real((*highest)["dWavelength"]) <= 0) return std::nullopt;
  return (*highest)["dWavelength"].number;
}

Acquisition::Channel channel_of(const Nd2Setting& plane, std::size_t number) {
  const Nd2Setting& dye = plane["pFluorescentProbe"];
  const Nd2Setting& filter = plane["pFilterPath"]["m_pFilter"].at(0);
  Acquisition::Channel channel{peak_of(dye["m_EmissionSpectrum"]),
                               peak_of(dye["m_ExcitationSpectrum"])};
  if (!channel.emission_nm) channel.emission_nm = peak_of(filter["m_EmissionSpectrum"]);
  // Every channel lists all the lasers, in the order of the channels.
  const Nd2Setting& lines = filter["m_ExcitationSpectrum"]["pPoint"];
  constexpr Index laser_line = 4;
  if (!channel.excitation_nm && lines.members.size() > 1 &&
      std::ranges::all_of(lines.members, [](const Nd2Setting& line) {
        return line["eType"].count() == laser_line;
      }))
    channel.excitation_nm = lines.at(number)["dWavelength"].number;
  if (!channel.excitation_nm) channel.excitation_nm = peak_of(filter["m_ExcitationSpectrum"]);
  channel.pinhole_um = plane["dPinholeDiameter"].number;
  if (plane["uiColor"].number) channel.colour = from_bgr(plane["uiColor"].count());
  return channel;
}

std::optional<Modality> modality_of(const Nd2Setting& plane) {
  using enum Modality;
  if (!plane["uiModalityMask"].number) {
    constexpr std::array numbered{widefield,     brightfield, confocal,
                                  spinning_disk, confocal,    two_photon};
    const Index number = plane["eModality"].count();
    return plane["eModality"].number && number < std::ssize(numbered)
               ? std::optional(numbered.at(number))
               : std::nullopt;
  }
  const Index mask = plane["uiModalityMask"].count();
  constexpr std::array<std::pair<Index, Modality>, 4> bits{
      {{0x2, brightfield}, {0x10000, two_photon}, {0x400, spinning_disk}, {0x3A00, confocal}}};
  for (const auto& [some, modality] : bits) {
    if ((mask & some) != 0) return modality;
  }
  if ((mask & 0x3) == 0 && plane["uiCompCount"].count() == 3) return brightfield;
  return std::nullopt;
}

}  // namespace

std::vector<Nd2Loop> nd2_loops(const Nd2Setting& experiment) {
  std::vector<Nd2Loop> loops;
  std::vector<const Nd2Setting*> siblings{&experiment};
  while (!siblings.empty()) {
    // Where positions or channels each have a loop of their own, the frames follow the longest.
    Nd2Loop longest;
    std::vector<const Nd2Setting*> below;
    for (const Nd2Setting* level : siblings) {
      if (Nd2Loop loop = loop_of(*level); loop.count > longest.count) longest = std::move(loop);
      for (const Nd2Setting& next : (*level)["ppNextLevelEx"].members) below.push_back(&next);
      const Nd2Setting& of_phase =
          settings_of(*level)["pSubLoops"].at(0)["ppNextLevelEx"].at(0)["SLxExperiment"];
      if (!of_phase.members.empty()) below.push_back(&of_phase);
    }
    if (longest.count > 0) loops.push_back(std::move(longest));
    siblings = std::move(below);
  }
  return loops;
}

void describe_nd2_picture(const Nd2Setting& picture, Geometry& geometry) {
  geometry.unit = "um";
  constexpr Index along_time = 2;
  if (real(picture["bCalibrated"]) != 0) {
    if (picture["ePictureXAxis"].count() != along_time)
      geometry.spacing.x = picture["dCalibration"].number;
    if (picture["ePictureYAxis"].count() != along_time)
      geometry.spacing.y = picture["dCalibration"].number;
  }
  geometry.origin = {real(picture["dXPos"]), real(picture["dYPos"]), real(picture["dZPos"])};
  Acquisition& taken = geometry.acquisition;
  taken.na = picture["dObjectiveNA"].number;
  taken.immersion_index =
      picture[real(picture["dRefractIndex1"]) != 0 ? "dRefractIndex1" : "dRefractIndex2"].number;
  const Nd2Setting& all = picture["sPicturePlanes"];
  const auto& planes = all[all["sPlaneNew"].members.empty() ? "sPlane" : "sPlaneNew"].members;
  for (const Nd2Setting& plane : planes) {
    taken.add_modality(modality_of(plane));
    geometry.channel_names.push_back(plane["sDescription"].text);
    taken.channels.push_back(channel_of(plane, taken.channels.size()));
  }
  if (3 * std::ssize(planes) == geometry.shape.c)
    set_colour_components(geometry, {0x0000FF, 0x00FF00, 0xFF0000});
}

}  // namespace voxmill::internal::io
