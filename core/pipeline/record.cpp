#include "pipeline/record.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>

#include "base/parallel.hpp"
#include "io/byte_source.hpp"
#include "io/format.hpp"
#include "io/json.hpp"
#include "ops/operations.hpp"
#include "volume/visit_dtype.hpp"

namespace voxmill::internal {
namespace {

namespace fs = std::filesystem;

constexpr int record_version = 1;
constexpr Bytes largest_record = mebibytes(16);
// What a record holds in order to be replayed, though it does not bear on the voxels.
constexpr std::string_view format_flag = "format";

// SplitMix64's output function, of each value as a double and of its place in the volume.
template <class T>
std::uint64_t row_checksum(const std::byte* values, Index stride, Index count, Index first) {
  constexpr std::uint64_t golden = 0x9E3779B97F4A7C15;
  std::uint64_t sum = 0;
  std::uint64_t place = static_cast<std::uint64_t>(first) * golden;
  for (Index x = 0; x < count; ++x) {
    T value;
    std::memcpy(&value, values + x * stride, sizeof value);
    place += golden;
    std::uint64_t z = std::bit_cast<std::uint64_t>(static_cast<double>(value)) + place;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
    sum += z ^ (z >> 31);
  }
  return sum;
}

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

std::string json_of(const Fingerprint& volume) {
  return fmt::format(R"({{"path": {}, "geometry": {}, "checksum": {}}})", json_quoted(volume.path),
                     json_quoted(volume.geometry), json_quoted(volume.checksum));
}

Fingerprint fingerprint_in(const Json& json) {
  Fingerprint volume;
  volume.path = json["path"].text();
  volume.geometry = json["geometry"].text();
  volume.checksum = json["checksum"].text();
  return volume;
}

std::string json_of(const Arguments& flags, bool with_format) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : flags) {
    if (with_format || name != format_flag)
      pairs.push_back(fmt::format("[{}, {}]", json_quoted(name), json_quoted(value.text)));
  }
  return fmt::format("[{}]", fmt::join(pairs, ", "));
}

}  // namespace

std::uint64_t checksum_of(const ConstBlock& part, const Shape& volume) {
  const auto of_row =
      visit_dtype(part.dtype, [](auto zero) { return &row_checksum<decltype(zero)>; });
  const Index width = part.region.size[axis_x];
  const Index5 places = dense_strides(sides_of(volume), DType::uint8, memory_order);
  const Grid rows(part.region, {1, 1, 1, 1, width}, memory_order, part.region.start);
  std::atomic<std::uint64_t> total = 0;
  parallel_for(rows.count(), grain_for(width), [&](Index begin, Index end) {
    std::uint64_t sum = 0;
    for (Index row = begin; row < end; ++row) {
      const Index5 start = rows.whole_cell(row).start;
      Index first = 0;
      for (const std::size_t axis : memory_order) first += start[axis] * places[axis];
      sum += of_row(part.at(start), part.strides[axis_x], width, first);
    }
    total += sum;
  });
  return total;
}

std::uint64_t checksum_of(VolumeReader& reader, Bytes memory, Monitor& monitor, Index part,
                          Index parts) {
  const FileHeader& header = reader.header();
  const Shape& shape = header.geometry.shape;
  const Grid pieces =
      pieces_of(Region::whole(shape), header.traversal,
                std::clamp(memory, mebibytes(1), mebibytes(64)) / size_of(header.dtype()));
  std::uint64_t sum = 0;
  Scratch scratch;
  for (Index number = part; number < pieces.count(); number += parts) {
    monitor.throw_if_cancelled();
    const Block block = scratch.block(header.dtype(), pieces[number]);
    reader.read(block);
    sum += checksum_of(block, shape);
  }
  return sum;
}

Fingerprint::Fingerprint(const fs::path& file, const fs::path& folder, const Geometry& of_volume)
    : path(fs::proximate(fs::absolute(file), fs::absolute(folder / "."))),
      geometry(geometry_text(of_volume)) {}

// Text that is not UTF-8 changes on its way into JSON, so texts are compared as they are written.
bool Fingerprint::same_volume(const Fingerprint& other) const {
  return checksum == other.checksum && json_quoted(geometry) == json_quoted(other.geometry);
}

fs::path Record::beside(const fs::path& output) {
  return (output.has_filename() ? output : output.parent_path()).native() + std::string(suffix);
}

std::optional<Record> Record::read(const fs::path& path) {
  if (std::error_code ignored; !fs::exists(path, ignored)) return std::nullopt;
  Record record;
  naming_errors("read", path, [&] {
    InputFile file(path);
    const Json json =
        file.size() <= largest_record.count() ? Json::parse(file.text(0, file.size())) : Json();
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
  });
  return record;
}

std::string Record::json() const {
  std::vector<std::string> named(files.size());
  std::ranges::transform(files, named.begin(), [](const auto& file) { return json_of(file); });
  return fmt::format(
      R"({{"version": {}, "program": {}, "recipe": {}, "flags": {}, "files": [{}], "input": {}, )"
      R"("output": {}}})",
      record_version, json_quoted(program), json_quoted(recipe), json_of(flags, true),
      fmt::join(named, ", "), json_of(input), json_of(output));
}

void Record::write(const fs::path& path) const {
  write_text(path, json() + "\n", {.overwrite = true});
}

bool Record::same_method(const Record& other) const {
  return json_quoted(recipe) == json_quoted(other.recipe) &&
         json_of(flags, false) == json_of(other.flags, false) &&
         std::ranges::equal(files, other.files, &Fingerprint::same_volume);
}

Recipe resolved(Recipe recipe) {
  for (RecipeStep& step : recipe) {
    for (const Parameter& parameter : operation_named(step.operation).parameters) {
      if (!parameter.default_text.empty())
        step.arguments.emplace(parameter.name, parameter.default_text);
    }
  }
  return recipe;
}

}  // namespace voxmill::internal
