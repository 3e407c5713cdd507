#include <fmt/ranges.h>

#include <cmath>

#include "base/text.hpp"
#include "batch/flags/read_flags.hpp"
#include "batch/flags/write_flags.hpp"
#include "batch/record.hpp"
#include "cli/commands.hpp"
#include "data/statistics.hpp"
#include "io/acquisition_note.hpp"
#include "io/json_output.hpp"
#include "io/writer.hpp"

namespace voxmill::internal::cli {
namespace {

struct InfoFlags {
  bool json = false;

  void parameters(auto& visit) { visit("json", json, "Print JSON"); }
};

struct ConvertFlags {
  std::optional<DType> dtype;

  void parameters(auto& visit) {
    visit("dtype", dtype, "The type to write; integers are rounded and clipped",
          otherwise("the input's"));
  }
};

// Beyond this many channels, a line for each would bury the rest.
constexpr Index most_listed_channels = 16;

struct Summary {
  Statistics all;
  // Empty if there are too many.
  std::vector<Statistics> channels;
  // How `run` made these very voxels.
  std::optional<Record> record;
};

std::optional<Record> record_of(const std::string& path, Monitor& monitor) {
  try {
    return Record::read(record_beside(path));
  } catch (const Error& error) {
    monitor.warning(error.what());
    return std::nullopt;
  }
}

Summary summarise(VolumeReader& reader, const std::string& path, Monitor& monitor) {
  const Index channels = reader.header().geometry.shape.c;
  Summary summary{{}, std::vector<Statistics>(channels <= most_listed_channels ? channels : 0)};
  summary.record = record_of(path, monitor);
  std::uint64_t checksum = 0;
  stream_volume(reader, monitor, [&](const ConstBlock& block) {
    if (summary.record) checksum += checksum_of(block, reader.header().geometry.shape);
    const Region& region = block.region;
    for (Index t = region.start[axis_t]; t < region.end(axis_t); ++t) {
      for (Index c = region.start[axis_c]; c < region.end(axis_c); ++c) {
        const Statistics part = statistics_of(block.stack(t, c));
        summary.all.merge(part);
        if (!summary.channels.empty()) summary.channels[c].merge(part);
      }
    }
  });
  if (summary.record && summary.record->output.checksum != checksum_text(checksum)) {
    monitor.warning(fmt::format("'{}' tells of other voxels than these, so it is not shown",
                                record_beside(path).native()));
    summary.record.reset();
  }
  return summary;
}

std::string as_json(const FileHeader& header, const Summary& summary) {
  const Statistics& statistics = summary.all;
  const Geometry& geometry = header.geometry;
  const auto statistic = [&](double value) { return statistics.finite > 0 ? value : NAN; };
  const auto& [z, y, x] = geometry.spacing;
  JsonValue json{
      {"format", header.format},
      {"shape", sides_of(geometry.shape)},
      {"dtype", name_of(header.stored)},
      {"spacing", z || y || x ? JsonValue{or_null(z), or_null(y), or_null(x)} : JsonValue()},
      {"unit", geometry.unit.empty() ? JsonValue() : JsonValue(geometry.unit)},
      {"min", statistic(statistics.min)},
      {"max", statistic(statistics.max)},
      {"mean", statistic(statistics.mean())}};
  if (!geometry.channel_names.empty()) json["channel_names"] = geometry.channel_names;
  json.update(JsonValue::parse(acquisition_json(geometry)));
  if (header.series > 1) json["series_count"] = header.series;
  if (summary.record) json["record"] = JsonValue::parse(summary.record->json());
  return json_text(json);
}

// A file's own words, with any control characters made harmless to a terminal.
std::string printable(std::string_view words) {
  const std::string quoted = fmt::format("{:?}", words);
  return quoted.substr(1, quoted.size() - 2);
}

std::string shape_text(const Shape& shape) {
  std::string text = to_string(shape.extent()) + " (z, y, x)";
  if (shape.c > 1) text += fmt::format(", {} channels", shape.c);
  if (shape.t > 1) text += fmt::format(", {} time points", shape.t);
  return text;
}

std::string spacing_text(const Geometry& geometry) {
  const auto& spacing = geometry.spacing;
  if (!spacing.z && !spacing.y && !spacing.x) return "unknown; --spacing sets it";
  const auto length = [](std::optional<double> value) {
    return value ? fmt::format("{:.7g}", *value) : "?";
  };
  return fmt::format("{} x {} x {}{}", length(spacing.z), length(spacing.y), length(spacing.x),
                     geometry.unit.empty() ? ", unit unknown" : " " + printable(geometry.unit));
}

std::string values_text(const Statistics& values, DType dtype) {
  if (values.finite == 0) return "all NaN or infinite";
  const int digits = is_integer(dtype) ? 15 : 7;
  return fmt::format(
      "min {:.{}g}, max {:.{}g}, mean {:.7g}{}", values.min, digits, values.max, digits,
      values.mean(),
      values.not_finite > 0 ? fmt::format("; {} NaN or infinite", values.not_finite) : "");
}

void describe_record(const Record& record, const auto& line) {
  const auto volume = [&](std::string_view key, const Fingerprint& file) {
    line(key, printable(fmt::format("{}, checksum {}", file.path, file.checksum)));
  };
  std::string flags;
  for (const auto& [name, value] : record.flags) flags += fmt::format(" --{}={}", name, value.text);
  line("made by", printable(fmt::format("{} run{}", record.program, flags)));
  volume("from", record.input);
  for (const Fingerprint& file : record.files) volume("with", file);
  if (!record.device.empty()) line("on", printable(record.device));
  std::string_view key = "chosen";
  for (const std::string& choice : record.chosen) line(std::exchange(key, ""), choice);
  key = "recipe";
  for (const std::string_view text : split(record.recipe, '\n')) {
    std::string plain(text);
    std::erase_if(plain, [](unsigned char c) { return c < ' ' || c == 0x7F; });
    if (!plain.empty()) line(std::exchange(key, ""), plain);
  }
}

std::string as_text(const FileHeader& header, const Summary& summary) {
  const Geometry& geometry = header.geometry;
  std::string text;
  const auto line = [&](std::string_view key, std::string_view value) {
    text += fmt::format("{}{:12}{}", text.empty() ? "" : "\n", key, value);
  };
  const auto vector = [](const WorldVector& v) {
    return fmt::format("({:.6g})", fmt::join(v, ", "));
  };
  line("format", fmt::format("{}, with axes {}", header.format, header.axes));
  line("shape", shape_text(geometry.shape));
  line("dtype", fmt::format("{}{}, {} in memory", name_of(header.stored),
                            header.rescaled ? ", rescaled to float32" : "",
                            to_string(size_of(header.dtype()) * geometry.shape.count())));
  line("spacing", spacing_text(geometry));
  if (geometry.origin != WorldVector{}) line("origin", vector(geometry.origin) + " (x, y, z)");
  for (int axis = 0; axis < 3 && geometry.directions; ++axis) {
    WorldVector along = geometry.direction(axis);
    for (double& part : along) part = std::round(part * 1e6) / 1e6 + 0.0;
    line(axis == 0 ? "directions" : "", fmt::format("{} along {}", "zyx"[axis], vector(along)));
  }
  if (geometry.seconds_per_time_point && geometry.shape.t > 1) {
    line("time step", fmt::format("{:.7g} s", *geometry.seconds_per_time_point));
  }
  if (header.levels > 1)
    line("levels", fmt::format("{}; --pyramid-level chooses one", header.levels));
  if (geometry.acquisition.has_optics()) line("optics", optics_text(geometry.acquisition));
  line("values", (geometry.labels ? "labels, " : "") + values_text(summary.all, header.dtype()));
  const auto& names = geometry.channel_names;
  for (std::size_t c = 0; c < summary.channels.size() && (geometry.shape.c > 1 || !names.empty());
       ++c) {
    std::string name = geometry.vector_field ? fmt::format("{} component: ", "xyz"[c]) : "";
    if (!names.empty() && !names[c].empty()) name = printable(names[c]) + ": ";
    line(fmt::format("channel {}", c), name + values_text(summary.channels[c], header.dtype()));
  }
  if (summary.record) describe_record(*summary.record, line);
  return text;
}

void run_info(const Call& call) {
  const auto describe = call.flags<InfoFlags>().json ? as_json : as_text;
  const auto reader =
      open_volume(call.operands[0], call.flags<ReadFlags>().options(), call.terminal);
  call.terminal.print(
      describe(reader->header(), summarise(*reader, call.operands[0], call.terminal)));
}

void run_convert(const Call& call) {
  const ReadOptions reading = call.flags<ReadFlags>().options();
  WriteOptions writing = call.flags<OverwriteFlag>().options();
  writing.storage = call.flags<StorageFlags>();
  const Conversion conversion{call.flags<ConvertFlags>().dtype,
                              call.flags<ReplaceNanFlag>().replace_nan};
  check_output(call.operands[1], writing);
  const auto reader = open_volume(call.operands[0], reading, call.terminal);
  convert_volume(*reader, call.operands[1], conversion, writing, call.terminal);
}

}  // namespace

Command info_command() {
  return {.name = "info",
          .summary = "Print a file's shape, type, voxel size and range of values",
          .group = "Commands",
          .example = "stack.tif --json",
          .operands = {{"FILE", "The volume to describe"}},
          .parameters = flags_of<InfoFlags, ReadFlags>(),
          .run = run_info};
}

Command convert_command() {
  return {.name = "convert",
          .summary = "Write a volume in another format or type",
          .group = "Commands",
          .example = "stack.tif stack.ome.zarr --spacing 0.3,0.1,0.1um",
          .operands = {{"IN", "The volume to read"},
                       {"OUT", "The file to write; its extension chooses the format"}},
          .parameters =
              flags_of<ConvertFlags, StorageFlags, OverwriteFlag, ReplaceNanFlag, ReadFlags>(),
          .run = run_convert};
}

}  // namespace voxmill::internal::cli
