#include "io/acquisition_note.hpp"

#include "io/json_output.hpp"

namespace voxmill::internal::io {
namespace {

bool is_among_optics(std::string_view key) { return key.ends_with("_nm"); }

JsonValue note_json(const Geometry& geometry) {
  const Acquisition& taken = geometry.acquisition;
  JsonValue json = JsonValue::object();
  if (taken.na) json["optics"]["na"] = *taken.na;
  if (taken.immersion_index) json["optics"]["immersion_index"] = *taken.immersion_index;
  if (taken.modality) json["optics"]["modality"] = name_of(*taken.modality);
  for (const auto& [key, quantity] : Acquisition::quantities) {
    if (!taken.has(quantity)) continue;
    JsonValue& list = (is_among_optics(key) ? json["optics"] : json)[key];
    for (const auto& channel : taken.channels) list.push_back(or_null(channel.*quantity));
  }
  if (taken.has_colours()) {
    for (const auto& channel : taken.channels)
      json["channel_colours"].push_back(channel.colour ? JsonValue(colour_text(*channel.colour))
                                                       : JsonValue());
  }
  if (geometry.labels) json["labels"] = true;
  return json;
}

}  // namespace

std::string acquisition_json(const Geometry& geometry) { return json_text(note_json(geometry)); }

std::string acquisition_note(const Geometry& geometry) {
  JsonValue json = note_json(geometry);
  if (json.empty()) return "";
  json["version"] = 1;
  return json_text(json);
}

void apply_acquisition_note(const Json& note, Geometry& geometry) {
  Acquisition& taken = geometry.acquisition;
  const Json optics = note["optics"];
  if (optics["na"]) taken.na = optics["na"].real();
  if (optics["immersion_index"]) taken.immersion_index = optics["immersion_index"].real();
  if (optics["modality"]) taken.modality = parse_modality(optics["modality"].text());
  // Another program may have dropped channels, and kept the note.
  const auto for_each_channel = [&](const Json& list, const auto& apply) {
    const std::vector<Json> values = list.items();
    if (std::ssize(values) != geometry.shape.c) return;
    taken.channels.resize(values.size());
    for (std::size_t c = 0; c < values.size(); ++c) apply(taken.channels[c], values[c]);
  };
  for (const auto& [key, quantity] : Acquisition::quantities) {
    for_each_channel((is_among_optics(key) ? optics : note)[key],
                     [&](Acquisition::Channel& channel, const Json& value) {
                       channel.*quantity = value.real();
                     });
  }
  for_each_channel(note["channel_colours"], [](Acquisition::Channel& channel, const Json& value) {
    channel.colour = parse_colour(value.text());
  });
  geometry.labels = geometry.labels || note["labels"].text() == "true";
}

}  // namespace voxmill::internal::io
