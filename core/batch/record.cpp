#include "batch/record.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include <set>
#include "base/text.hpp"
#include "io/byte_source.hpp"
#include "io/errors.hpp"
#include "io/itk_transform.hpp"
#include "io/json.hpp"
#include "io/json_output.hpp"
#include "io/unicode.hpp"
#include "io/value_files.hpp"

namespace voxmill::internal::batch {
namespace {

namespace fs = std::filesystem;

constexpr int record_version = 1;
constexpr Bytes largest_record = mebibytes(256);
// What a record holds in order to be replayed, though it does not bear on the voxels.
constexpr std::string_view format_flag = "format";

std::string geometry_text(const Geometry& geometry) {
  std::string text = to_string(geometry.shape);
  const auto& spacing = geometry.spacing;
  if (spacing.z || spacing.y || spacing.x) {
    text += fmt::format("; spacing {}, {}, {}{}", spacing.z.value_or(0), spacing.y.value_or(0),
                        spacing.x.value_or(0), geometry.unit.empty() ? "" : " " + geometry.unit);
  }
  if (geometry.origin != WorldVector{}) text += fmt::format("; origin {}", geometry.origin);
  if (const auto& along = geometry.directions)
    text += fmt::format("; directions {}, {}, {}", along->z, along->y, along->x);
  if (!geometry.channel_names.empty()) text += fmt::format("; names {}", geometry.channel_names);
  if (geometry.vector_field) text += "; vectors";
  if (const auto step = geometry.seconds_per_time_point) text += fmt::format("; every {} s", *step);
  return text;
}

JsonValue json_of(const Fingerprint& volume) {
  JsonValue json{{"path", bytes_as_text(volume.path)},
                 {"geometry", volume.geometry},
                 {"checksum", volume.checksum}};
  if (!volume.optics.empty()) json["optics"] = volume.optics;
  return json;
}

Fingerprint fingerprint_in(const Json& json) {
  Fingerprint volume;
  volume.path = text_as_bytes(json["path"].text());
  volume.geometry = json["geometry"].text();
  volume.checksum = json["checksum"].text();
  volume.optics = json["optics"].text();
  return volume;
}

JsonValue json_of(const Arguments& flags, bool with_format) {
  JsonValue pairs = JsonValue::array();
  for (const auto& [name, value] : flags) {
    if (with_format || name != format_flag) pairs.push_back(JsonValue::array({name, value.text}));
  }
  return pairs;
}

}  // namespace

Fingerprint::Fingerprint(const fs::path& file, const fs::path& folder, const Geometry& of_volume)
    : path(is_url(file) ? file : fs::proximate(fs::absolute(file), fs::absolute(folder / "."))),
      geometry(geometry_text(of_volume)),
      optics(optics_text(of_volume.acquisition)) {}

// Text that is not UTF-8 changes on its way into JSON, so texts are compared as they are written.
bool Fingerprint::same_volume(const Fingerprint& recorded) const {
  return checksum == recorded.checksum && to_utf8(geometry) == to_utf8(recorded.geometry) &&
         (recorded.optics.empty() || optics == recorded.optics);
}

std::optional<Record> Record::read(const fs::path& path) {
  if (std::error_code ignored; !fs::exists(path, ignored)) return std::nullopt;
  Record record;
  naming_errors("read", path, [&] {
    InputFile file(path);
    if (file.size() > largest_record.count())
      throw Error("it is too large for a record, which has at most {}", to_string(largest_record));
    const std::string text = file.text(0, file.size());
    const Json json = Json::parse(text);
    if (!json["recipe"].is_text() || !json["version"]) throw Error("it is not a record of a run");
    if (json["version"].real() != record_version)
      throw Error("this program reads only records of version 1. It needs a newer Voxmill");
    record.program = json["program"].text();
    record.recipe = json["recipe"].text();
    for (const Json& flag : json["flags"].items()) {
      if (const auto pair = flag.items(); pair.size() == 2)
        record.flags[pair[0].text()] = pair[1].text();
    }
    for (const Json& named : json["files"].items()) record.files.push_back(fingerprint_in(named));
    record.input = fingerprint_in(json["input"]);
    record.output = fingerprint_in(json["output"]);
    record.device = json["device"].text();
    if (!json["chosen"]) return;
    // This parser keeps the order of the keys, but copies recursively.
    const auto is_shallow = [](int depth, JsonValue::parse_event_t, JsonValue&) {
      return depth < 5;
    };
    const JsonValue whole = JsonValue::parse(text, is_shallow, false);
    if (!whole.contains("chosen")) return;
    for (const JsonValue& one : whole["chosen"]) record.chosen.push_back(json_text(one));
  });
  return record;
}

std::string Record::json() const {
  JsonValue named = JsonValue::array();
  for (const Fingerprint& file : files) named.push_back(json_of(file));
  JsonValue all{{"version", record_version},     {"program", program}, {"recipe", recipe},
                {"flags", json_of(flags, true)}, {"files", named},     {"input", json_of(input)},
                {"output", json_of(output)}};
  if (!device.empty()) all.update({{"device", device}, {"chosen", JsonValue::array()}});
  for (const std::string& one : chosen) all["chosen"].push_back(JsonValue::parse(one));
  return json_text(all);
}

std::string Record::flag(std::string_view name) const {
  const auto found = flags.find(name);
  return found == flags.end() ? "" : found->second.text;
}

void Record::add_choices(const std::vector<std::string>& more) {
  std::set<std::string> known(chosen.begin(), chosen.end());
  std::ranges::copy_if(more, std::back_inserter(chosen),
                       [&](const std::string& one) { return known.insert(one).second; });
}

std::vector<std::string> Record::independent_tiles() const {
  std::vector<std::string> all;
  for (const std::string& one : chosen) {
    if (const Json tiles = Json::parse(one)["tiles"]) all.push_back(tiles.text());
  }
  return all;
}

std::optional<std::string> Record::memory_for_tiles() const {
  for (const std::string& one : chosen) {
    if (const auto bytes = parse_integer(Json::parse(one)["memory"].text()))
      return memory_text(Bytes(*bytes));
  }
  return std::nullopt;
}

bool Record::same_recipe(const std::string& other) const {
  // The first release wrote out defaults that have since been left to the file or to the data.
  const auto lines_of = [&](const std::string& text) {
    auto lines = split(text, '\n');
    std::erase_if(lines, [&](std::string_view line) {
      if (line == "interpolation = \"linear\"") return true;
      if (device.empty() && line == "method = \"accelerated\"") return true;
      return input.optics.empty() &&
             (line == "microscope = \"widefield\"" || line == "pinhole = 1");
    });
    return lines;
  };
  // It also garbled a name that is not UTF-8, so there the file's checksum alone decides.
  const auto same_line = [&](std::string_view old, std::string_view line) {
    return old == line || (device.empty() && text_as_bytes(line) != line);
  };
  return std::ranges::equal(lines_of(recipe), lines_of(other), same_line);
}

bool Record::same_method(const Record& wanted) const {
  Arguments own = flags;
  const std::string memory = wanted.flag("memory");
  if (!memory.empty() && (device.empty() || memory == memory_for_tiles())) own["memory"] = memory;
  return same_recipe(wanted.recipe) &&
         json_text(json_of(own, false)) == json_text(json_of(wanted.flags, false)) &&
         std::ranges::equal(wanted.files, files, &Fingerprint::same_volume);
}

std::string memory_text(Bytes memory) {
  return fmt::format("{}KiB", static_cast<double>(memory.count()) / 1024);
}

std::vector<std::string> choice_texts(const std::vector<Row>& choices) {
  std::vector<std::string> texts(choices.size());
  std::ranges::transform(choices, texts.begin(), row_json);
  return texts;
}

std::vector<Fingerprint> fingerprints_of(const Files& files, const fs::path& folder,
                                         Monitor& monitor) {
  std::vector<Fingerprint> all;
  for (const Files::Entry& file : files.entries()) {
    Fingerprint& print =
        all.emplace_back(file.path, folder, file.source ? file.source->geometry() : Geometry());
    print.checksum = checksum_text(file.source ? file.source->read_checksum(mebibytes(1), monitor)
                                               : checksum_of(itk_text(*file.transform)));
    if (!file.source) print.geometry = name_of(ValueKind::transform);
  }
  return all;
}

}  // namespace voxmill::internal::batch
