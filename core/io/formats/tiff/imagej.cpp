#include "io/formats/tiff/imagej.hpp"

#include <charconv>
#include <cmath>

#include "base/text.hpp"
#include "io/acquisition_note.hpp"
#include "io/binary.hpp"
#include "io/calibration.hpp"
#include "io/unicode.hpp"

namespace voxmill::internal::io {
namespace {

constexpr std::uint32_t block_magic = 0x494a494a;  // "IJIJ"
constexpr std::uint32_t labels_kind = 0x6c61626c;  // "labl"
constexpr std::uint32_t tables_kind = 0x6c757473;  // "luts"
// tifffile and Voxmill pass for this version.
constexpr std::string_view borrowed_version = "1.11a";

// Lines of key=value, in which \uXXXX stands for a UTF-16 unit.
class Description {
 public:
  explicit Description(std::string_view text) : lines_(split(text, '\n')) {}

  std::optional<std::string_view> find(std::string_view key) const {
    for (const std::string_view line : lines_) {
      const std::size_t equals = line.find('=');
      if (equals != std::string_view::npos && trim(line.substr(0, equals)) == key) {
        return trim(line.substr(equals + 1));
      }
    }
    return std::nullopt;
  }

  std::optional<double> real(std::string_view key) const {
    return parse_real(find(key).value_or(""));
  }

  Index count(std::string_view key, Index otherwise) const {
    const auto text = find(key);
    if (!text) return otherwise;
    const auto value = parse_integer(*text);
    if (!value || *value < 1) throw Error("its ImageJ description has {}={:.20}", key, *text);
    return *value;
  }

  std::string text(std::string_view key, std::string_view otherwise) const {
    const std::u16string escaped = to_utf16(find(key).value_or(otherwise));
    std::u16string plain;
    for (std::size_t i = 0; i < escaped.size(); ++i) {
      const std::string next = to_utf8(escaped.substr(i, 6));
      std::uint16_t unit = 0;
      const bool escape =
          next.size() == 6 && next.starts_with("\\u") &&
          std::from_chars(&next[2], next.data() + 6, unit, 16).ptr == next.data() + 6;
      plain += escape ? static_cast<char16_t>(unit) : escaped[i];
      if (escape) i += 5;
    }
    return to_utf8(plain);
  }

 private:
  std::vector<std::string_view> lines_;
};

std::string escaped(std::string_view text) {
  std::string ascii;
  for (const char16_t unit : to_utf16(text)) {
    const bool plain = unit >= ' ' && unit <= '~' && unit != '\\';
    ascii += plain ? std::string(1, static_cast<char>(unit)) : fmt::format("\\u{:04X}", +unit);
  }
  return ascii;
}

// Along t, z and c. A file with one directory may hold more pages than that.
std::array<Index, 3> page_counts(const Description& description, Index present, Index samples,
                                 Monitor& monitor) {
  const Index frames = description.count("frames", 1);
  const Index slices = description.count("slices", 1);
  const Index channels = description.count("channels", 1);
  const Index arranged = checked_product({frames, slices, channels});
  // Some writers count a page's samples as channels.
  if (samples > 1 && channels == samples && frames * slices == present) return {frames, slices, 1};
  const Index claimed = std::max(arranged, description.count("images", 1));
  const Index pages = present == 1 ? claimed : present;
  if (pages < claimed) {
    throw Error("it is cut off: it has {} pages where its description calls for {}", pages,
                claimed);
  }
  if (pages == arranged || (!description.find("slices") && pages % arranged == 0)) {
    return {frames, slices * (pages / arranged), channels};
  }
  monitor.warning(
      fmt::format("the ImageJ description accounts for {} of {} pages, so all are read as slices; "
                  "--shape with --axes arranges them",
                  arranged, pages));
  return {1, pages, 1};
}

void calibrate(const Description& description, const TiffTags& tags, Geometry& geometry) {
  geometry.unit = canonical_unit(description.text("unit", ""));
  auto depth = description.real("spacing");
  // ImageJ leaves out a step of 1, and others one that is unknown.
  if (!depth && geometry.shape.z > 1 && !geometry.unit.empty() &&
      description.find("ImageJ") != borrowed_version)
    depth = 1;
  if (const auto step = description.real("finterval")) {
    geometry.seconds_per_time_point = to_seconds(*step, description.text("tunit", "s"));
  }
  // Without a unit, a resolution of 1 is only a default.
  if (!geometry.unit.empty() || depth || tags.x_resolution.value_or(1) != 1 ||
      tags.y_resolution.value_or(1) != 1) {
    const auto in_x_unit = [&](double length, std::string_view key) {
      return convert_length(length, description.text(key, geometry.unit), geometry.unit);
    };
    // libtiff keeps a resolution as a float.
    if (tags.x_resolution) geometry.spacing.x = to_digits(1 / *tags.x_resolution, 7);
    if (tags.y_resolution)
      geometry.spacing.y = in_x_unit(to_digits(1 / *tags.y_resolution, 7), "yunit");
    if (depth) geometry.spacing.z = in_x_unit(std::abs(*depth), "zunit");
  }
  // ImageJ gives the pixel at which the world's origin lies.
  for (int axis = 0; axis < 3; ++axis) {
    const double pixel = description.real(fmt::format("{}origin", "zyx"[axis])).value_or(0);
    geometry.origin.at(2 - axis) = to_digits(-pixel * geometry.spacing[axis].value_or(1), 14);
  }
}

// Those of one kind in its binary block.
std::vector<std::string_view> parts_of(const TiffTags& tags, std::endian byte_order,
                                       std::uint32_t kind) {
  const Record block(tags.imagej_block, byte_order);
  const auto& lengths = tags.imagej_lengths;
  std::size_t total = 0;
  for (const std::uint32_t length : lengths) total += length;
  if (total < 4 || total > tags.imagej_block.size() || block.get<std::uint32_t>(0) != block_magic) {
    return {};
  }
  std::vector<std::string_view> parts;
  std::size_t part = 1;
  std::size_t offset = lengths.front();
  for (std::size_t entry = 4; entry + 8 <= lengths.front(); entry += 8) {
    const bool wanted = block.get<std::uint32_t>(entry) == kind;
    for (auto left = block.get<std::uint32_t>(entry + 4); left > 0 && part < lengths.size();
         --left) {
      if (wanted) parts.push_back(block.text(offset, lengths[part]));
      offset += lengths[part++];
    }
  }
  return parts;
}

// Labels name channels if every page of a channel has the same one.
std::vector<std::string> channel_names(std::vector<std::string> labels, const TiffStack& stack) {
  if (std::ssize(labels) != stack.page_count() || stack.pages.front().samples > 1) return {};
  const auto channels = static_cast<std::size_t>(stack.geometry.shape.c);
  for (std::size_t page = channels; page < labels.size(); ++page) {
    if (labels[page] != labels[page % channels]) return {};
  }
  labels.resize(channels);
  return labels;
}

void add_block(const Geometry& geometry, TiffTags& tags) {
  const Shape& shape = geometry.shape;
  const Index labels = geometry.channel_names.empty() ? 0 : shape.t * shape.z * shape.c;
  const Index tables = geometry.acquisition.has_colours() ? shape.c : 0;
  if (labels + tables == 0) return;
  std::string& block = tags.imagej_block;
  append<std::uint32_t>(block, block_magic);
  for (const auto& [kind, count] :
       {std::pair(labels_kind, labels), std::pair(tables_kind, tables)}) {
    if (count == 0) continue;
    append<std::uint32_t>(block, kind);
    append<std::uint32_t>(block, count);
  }
  tags.imagej_lengths.push_back(static_cast<std::uint32_t>(block.size()));
  for (Index page = 0; page < labels; ++page) {
    const std::u16string label = to_utf16(geometry.channel_names[page % shape.c]);
    for (const char16_t unit : label) append<char16_t>(block, unit);
    tags.imagej_lengths.push_back(static_cast<std::uint32_t>(label.size() * 2));
  }
  for (Index c = 0; c < tables; ++c) {
    const std::uint32_t colour = geometry.acquisition.channel(c).colour.value_or(0xFFFFFF);
    for (unsigned i = 0; i < 768; ++i)
      append<std::uint8_t>(block, (colour >> (16 - i / 256 * 8) & 255) * (i % 256) / 255);
    tags.imagej_lengths.push_back(768);
  }
}

}  // namespace

bool is_imagej(const TiffTags& tags) {
  return tags.description.starts_with("ImageJ=") || tags.description.starts_with("SCIFIO=");
}

void apply_imagej(const TiffTags& tags, std::endian byte_order, TiffStack& stack,
                  const Input& input) {
  Monitor& monitor = input.monitor;
  const Description description(tags.description);
  const Index present = std::ssize(stack.pages);
  const auto counts = page_counts(description, present, stack.pages.front().samples, monitor);
  if (stack.arrange(counts, "tzc") > present) stack.add_pages_without_directories();
  calibrate(description, tags, stack.geometry);
  if (description.find("cf")) {
    monitor.warning(
        fmt::format("ImageJ shows the values of '{}' through a calibration curve, such as an "
                    "offset of -32768; they are read as stored",
                    stack.pages.front().file->native()));
  }
  Geometry& geometry = stack.geometry;
  // ImageJ itself blends at most seven.
  if (counts[2] > 7 && counts[0] * counts[1] == 1 && input.options.axes.empty() &&
      input.options.shape.empty()) {
    monitor.warning(fmt::format(
        "'{}' says that its {} pages are channels of one plane. If they are slices, add --axes zyx",
        input.path.native(), counts[2]));
  }
  std::vector<std::string> labels;
  for (const std::string_view bytes : parts_of(tags, byte_order, labels_kind)) {
    std::u16string label(bytes.size() / 2, u' ');
    for (std::size_t i = 0; i < label.size(); ++i)
      label[i] = Record(bytes, byte_order).get<char16_t>(0, i);
    labels.push_back(to_utf8(label));
  }
  geometry.channel_names = channel_names(labels, stack);
  // A table has all its reds, then its greens and its blues.
  for (const std::string_view table : parts_of(tags, byte_order, tables_kind)) {
    const auto last = [&](std::size_t part) {
      return table.size() == 768 ? static_cast<std::uint8_t>(table[256 * part + 255]) : 0;
    };
    geometry.acquisition.channels.push_back({.colour = last(0) << 16 | last(1) << 8 | last(2)});
  }
  apply_acquisition_note(Json::parse(description.text("voxmill", "")), geometry);
}

TiffTags imagej_tags(const Geometry& geometry) {
  const Shape& shape = geometry.shape;
  TiffTags tags;
  const auto add = [&](std::string_view key, const auto& value) {
    tags.description += fmt::format("{}={}\n", key, value);
  };
  add("ImageJ", borrowed_version);
  add("images", shape.t * shape.z * shape.c);
  if (shape.c > 1) add("channels", shape.c);
  if (shape.z > 1) add("slices", shape.z);
  if (shape.t > 1) add("frames", shape.t);
  if (shape.c > 1 || shape.t > 1) add("hyperstack", "true");
  if (shape.c > 1) add("mode", "composite");
  if (!geometry.unit.empty())
    add("unit", escaped(geometry.unit == "um" ? "micron" : geometry.unit));
  if (geometry.spacing.z) add("spacing", *geometry.spacing.z);
  if (geometry.seconds_per_time_point) add("finterval", *geometry.seconds_per_time_point);
  for (int axis = 2; axis >= 0; --axis) {
    const double position = geometry.origin.at(2 - axis);
    if (position == 0) continue;
    add(fmt::format("{}origin", "zyx"[axis]), -position / geometry.spacing[axis].value_or(1));
  }
  add("loop", "false");
  if (const std::string note = acquisition_note(geometry); !note.empty()) add("voxmill", note);
  if (geometry.spacing.x) tags.x_resolution = 1 / *geometry.spacing.x;
  if (geometry.spacing.y) tags.y_resolution = 1 / *geometry.spacing.y;
  add_block(geometry, tags);
  return tags;
}

}  // namespace voxmill::internal::io
