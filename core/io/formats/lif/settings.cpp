#include "io/formats/lif/settings.hpp"

#include <map>

#include "base/text.hpp"

namespace voxmill::internal::io {
namespace {

std::optional<std::uint32_t> colour_of(const Xml& channel) {
  static const std::map<std::string, std::uint32_t> colours{
      {"red", 0xFF0000},     {"green", 0x00FF00},  {"blue", 0x0000FF}, {"cyan", 0x00FFFF},
      {"magenta", 0xFF00FF}, {"yellow", 0xFFFF00}, {"gray", 0xFFFFFF}};
  const auto found = colours.find(to_lower(channel.text("LUTName")));
  return found == colours.end() ? std::nullopt : std::optional(found->second);
}

std::string dye_name(std::string_view text) {
  return std::string(text.substr(text.starts_with("Leica/") ? 6 : 0));
}

std::vector<std::string> dyes_within(const Xml& settings) {
  std::vector<std::string> names;
  for (const Xml& band : settings.descendants("MultiBand")) {
    if (!band.text("DyeName").empty()) names.push_back(dye_name(band.text("DyeName")));
  }
  return names;
}

std::vector<std::string> channel_names(const Xml& hardware, const std::vector<Xml>& channels) {
  std::vector<std::string> names(channels.size());
  bool has_any = false;
  for (std::size_t c = 0; c < channels.size(); ++c) {
    for (const Xml& property : channels[c].all("ChannelProperty")) {
      if (property["Key"].text() == "DyeName") names[c] = dye_name(property["Value"].text());
    }
    has_any = has_any || !names[c].empty();
  }
  if (has_any) return names;
  // Older software names the dyes only at the detectors, of one scan or of several in turn.
  names = dyes_within(hardware["ATLConfocalSettingDefinition"]);
  if (names.size() == channels.size()) return names;
  names.clear();
  for (const Xml& scan : hardware.all(
           "LDM_Block_Sequential/LDM_Block_Sequential_List/ATLConfocalSettingDefinition")) {
    if (const auto dyes = dyes_within(scan); dyes.size() == 1) names.push_back(dyes[0]);
  }
  return names;
}

// LAS AF before version 3 has a list of records in place of attributes.
void describe_from_records(const Xml& list, Acquisition& taken) {
  const auto value = [&](const char* path, const char* key, const char* name) {
    return list.with(path, key, name).real("Variant");
  };
  taken.na = value("FilterSetting/FilterSettingRecord", "Attribute", "NumericalAperture");
  taken.immersion_index =
      value("FilterSetting/FilterSettingRecord", "Attribute", "RefractionIndex");
  const auto pinhole = value("ScannerSetting/ScannerSettingRecord", "Identifier", "dblPinholeAiry");
  if (pinhole) taken.modality = Modality::confocal;
  for (auto& channel : taken.channels) channel.pinhole_airy = pinhole;
}

}  // namespace

void describe_lif_acquisition(const Xml& image, const std::vector<Xml>& channels,
                              Geometry& geometry) {
  const Xml hardware = image.with("Attachment", "Name", "HardwareSetting");
  const Xml confocal = hardware["ATLConfocalSettingDefinition"];
  const Xml camera = hardware["ATLCameraSettingDefinition"];
  const Xml settings = confocal ? confocal : camera;
  Acquisition& taken = geometry.acquisition;
  for (const Xml& channel : channels)
    taken.channels.push_back(
        {.pinhole_airy = confocal.real("PinholeAiry"), .colour = colour_of(channel)});
  geometry.channel_names = channel_names(hardware, channels);
  if (!settings) {
    describe_from_records(
        image.with("Attachment", "Name", "HardwareSettingList")["HardwareSetting"], taken);
    return;
  }
  taken.na = settings.real("NumericalAperture");
  taken.immersion_index = settings.real("RefractionIndex");
  if (confocal) taken.modality = Modality::confocal;
  const std::vector<Xml> filters = camera.descendants("WideFieldChannelInfo");
  for (std::size_t c = 0; c < filters.size() && filters.size() == channels.size(); ++c) {
    const bool is_transmitted = filters[c].text("ContrastingMethodName").starts_with("TL");
    taken.add_modality(is_transmitted ? Modality::brightfield : Modality::widefield);
    if (!is_transmitted) taken.channels[c].emission_nm = filters[c].real("EmissionWavelength");
  }
}

}  // namespace voxmill::internal::io
